// Evicts cached products as they change, over a plain WebSocket. Printing stands in for the cache's own calls.
// examples/README.md has the steps to run it on the demo.
import { WebSocket } from "ws";

const { TAILRACE_URL: url = "http://127.0.0.1:8787", TAILRACE_TOKEN: token } = process.env;
const SILENCE_MS = 35_000;
const cache = { evict: (key) => console.log(`evict ${key}`), clear: () => console.log("clear") };
let checkpoint;

function receive(message) {
  if (message.type === "halted" || message.type === "error") {
    console.error(message);
    // Changes may go unseen from here on, so nothing in the cache can be trusted.
    if (message.retryable) return;
    checkpoint = undefined;
    return cache.clear();
  }
  // A new stream says nothing of what changed before it.
  if (checkpoint === undefined) cache.clear();
  for (const { key } of message.changes ?? []) {
    // A change without a key, such as a truncate, may concern any row.
    if (key) cache.evict(`product:${key.id}`);
    else cache.clear();
  }
  checkpoint = message.checkpoint;
}

function connect() {
  const query = new URLSearchParams({ tables: "shop.products", columns: "id", from: checkpoint ?? "now" });
  const socket = new WebSocket(`${url}/v1/ws?${query}`, { headers: { authorization: `Bearer ${token}` } });
  const watchdog = setTimeout(() => socket.terminate(), SILENCE_MS);
  socket.on("error", (error) => console.error(error.message));
  socket.on("message", (data) => {
    watchdog.refresh();
    receive(JSON.parse(data));
  });
  socket.on("close", () => {
    clearTimeout(watchdog);
    setTimeout(connect, 1000);
  });
}

connect();
