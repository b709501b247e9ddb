import { spawnSync } from "node:child_process";

/** Undefined if that way of locking is not available here. */
type IsLocked = boolean | undefined;

/**
 * Takes an exclusive lock that the kernel frees when the descriptor closes, however the process ends.
 * Linux has two kinds, which do not see each other. Each that can be had is taken, so that a gateway on Alpine and one
 * on another distribution also keep each other out of a volume that they share.
 * @returns false if another process holds it.
 */
export async function tryLock(descriptor: number): Promise<boolean> {
  const results = [await lockWithAddon(descriptor), lockWithProgram(descriptor)];
  if (results.every((isLocked) => isLocked === undefined)) {
    throw new Error("it cannot be locked. This system needs the flock program, of BusyBox or util-linux, on PATH.");
  }
  return !results.includes(false);
}

/** The addon has no build for musl, nor for the rarer processors. */
async function lockWithAddon(descriptor: number): Promise<IsLocked> {
  const addon = await import("fs-native-extensions").catch(() => undefined);
  return addon?.tryLock(descriptor);
}

/** The lock belongs to the open file, which the program shares with us, so it outlives the program. */
function lockWithProgram(descriptor: number): IsLocked {
  if (process.platform !== "linux") return undefined;
  const { status, stderr } = spawnSync("flock", ["-n", "3"], { stdio: ["ignore", "ignore", "pipe", descriptor] });
  if (status === 0) return true;
  // BusyBox exits with 1 for any failure, and is silent only if the lock is taken.
  return status === 1 && stderr.length === 0 ? false : undefined;
}
