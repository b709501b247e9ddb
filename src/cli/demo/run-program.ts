import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Gives what a program prints. An abort kills it, and waits until it is gone, so that its files can be removed. */
export async function runProgram(program: string, args: readonly string[], signal?: AbortSignal): Promise<string> {
  signal?.throwIfAborted();
  const running = promisify(execFile)(program, args);
  const kill = (): void => void running.child.kill("SIGKILL");
  signal?.addEventListener("abort", kill);
  const { stdout } = await running.finally(() => signal?.removeEventListener("abort", kill));
  return stdout;
}
