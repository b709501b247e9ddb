import { readFileSync } from "node:fs";

/** Linux only. */
function megabytes(pid: number, field: string) {
  const kibibytes = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1];
  return (Number(kibibytes) * 1024) / 1e6;
}

export const peakMegabytes = (pid: number) => Math.round(megabytes(pid, "VmHWM"));
export const residentKilobytes = (pid: number) => megabytes(pid, "VmRSS") * 1000;
