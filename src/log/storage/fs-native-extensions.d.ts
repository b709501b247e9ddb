declare module "fs-native-extensions" {
  /** Takes an exclusive lock that the operating system frees when the descriptor closes. */
  export function tryLock(descriptor: number): boolean;
}
