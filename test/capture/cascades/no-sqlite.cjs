// Preloaded into a gateway, so that the store's library fails to load.
const fs = require("node:fs");

const { readFileSync } = fs;
fs.readFileSync = (path, ...rest) =>
  readFileSync(String(path).endsWith("node-sqlite3-wasm.wasm") ? `${String(path)}.missing` : path, ...rest);
