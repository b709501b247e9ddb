// Preloaded into a gateway and each of its threads. A fault is on while its file lies in the data directory.
import { existsSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread } from "node:worker_threads";

if (isMainThread) process.env.SABOTAGE = process.argv.find((flag) => flag.startsWith("--data-dir=")).split("=")[1];

function isOn(fault) {
  const path = join(process.env.SABOTAGE, `sabotage-${fault}`);
  if (existsSync(path)) writeFileSync(`${path}.struck`, "");
  return existsSync(path);
}

/** Puts `replacement` in a method's place, and hands it a call to the original. */
function wrap(prototype, name, replacement) {
  const original = prototype[name];
  prototype[name] = function (...args) {
    return replacement(() => original.apply(this, args), this, ...args);
  };
}

const failure = (code) => Object.assign(new Error(code), { code });
const bug = () => new TypeError("Cannot read 'canary-in-a-bug'");

if (isMainThread) {
  const handle = await open(process.execPath);
  await handle.close();
  const files = Object.getPrototypeOf(handle);
  const segments = new WeakSet();
  wrap(files, "writev", (write, file) => {
    segments.add(file);
    return isOn("full-disk") ? Promise.reject(failure("ENOSPC")) : write();
  });
  wrap(files, "datasync", async (sync, file) => {
    if (!segments.has(file)) return sync();
    while (isOn("slow-sync")) await sleep(10);
    if (isOn("failed-sync")) throw failure("EIO");
    return sync();
  });
  const { LogWriter } = await import("../../dist/src/log/log-writer.js");
  wrap(LogWriter.prototype, "append", (append) => {
    if (isOn("log-throws")) throw bug();
    return append();
  });
} else {
  const { TransactionWriter } = await import("../../dist/src/capture/transactions/transaction-writer.js");
  wrap(TransactionWriter.prototype, "beginChange", (begin) => {
    if (isOn("assembly-throws")) throw bug();
    while (isOn("thread-hangs")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    if (isOn("thread-exits")) process.exit(1);
    return begin();
  });
  // One failure to save XA files, while the stream waits for the second connection at a rotation.
  const { Assembler } = await import("../../dist/src/capture/transactions/assembler.js");
  const { BinlogFollower } = await import("../../dist/src/capture/thread/binlog-follower.js");
  let [isPaused, hasFailed] = [false, false];
  wrap(BinlogFollower.prototype, "accept", (accept) => {
    const pause = accept();
    if (pause === undefined || !isOn("save-fails-in-pause")) return pause;
    isPaused = true;
    return pause.then(() => sleep(20)).finally(() => (isPaused = false));
  });
  wrap(Assembler.prototype, "beforeFlush", (save) => {
    if (!isPaused || hasFailed) return save();
    hasFailed = true;
    throw failure("ENOSPC");
  });
  setInterval(() => {
    if (isOn("timer-throws")) throw bug();
  }, 50).unref();
}
