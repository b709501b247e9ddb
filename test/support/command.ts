import { spawn } from "node:child_process";
import { once } from "node:events";
import { CLI } from "./gateway.ts";

/** Starts a program, and collects what it prints. */
export function start(program: string, args: string[], { env, ...options }: any = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: "pipe", ...options });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  return { child, output, ended: once(child, "close").then(([code]) => ({ code, ...output })) };
}

/** Runs the built command to its end. */
export const tailrace = (args: string[], env: Record<string, string> = {}) =>
  start(process.execPath, [CLI, ...args], { env }).ended;

/** The statements that a report offers as fixes. */
export const sqlIn = (report: string) => [...report.matchAll(/^ {4}(?:SQL:| {4}) {3}(.+;)$/gm)].map(([, sql]) => sql);
