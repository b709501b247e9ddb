import zlib from "node:zlib";
import { ConfigError } from "./errors.ts";

/** It must run before anything imports `crc32`, which would fail with a SyntaxError. @throws ConfigError */
export function assertSupportedNode(): void {
  if ("crc32" in zlib) return;
  throw new ConfigError(
    "unsupported_platform",
    `Tailrace needs Node 20.19, or 22.12 or later. This is Node ${process.versions.node}.`,
  );
}

/** The log is durable only where a directory can be synced, and a file deleted while it is open. @throws ConfigError */
export function assertSupportedSystem(): void {
  if (process.platform === "linux" || process.platform === "darwin") return;
  const advice = process.platform === "win32" ? "Use WSL 2 or a container" : "Use a container or a virtual machine";
  throw new ConfigError(
    "unsupported_platform",
    `A gateway runs on Linux and macOS, and this is ${process.platform}. ${advice}. The client and the other commands run anywhere.`,
  );
}
