// The limit for replay: the log's files, piped to whoever connects, and then the finish.
import { once } from "node:events";
import { createReadStream, readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";

const [directory, finish] = process.argv.slice(2);

async function pipeAll(socket) {
  for (const name of readdirSync(directory)
    .filter((file) => file.endsWith(".log"))
    .toSorted()) {
    await pipeline(createReadStream(join(directory, name), { highWaterMark: 1 << 20 }), socket, { end: false });
  }
  // In the files, an index or table records may follow it.
  socket.write(finish);
}

const server = createServer(
  (socket) =>
    void pipeAll(
      socket
        .setMaxListeners(0)
        .resume()
        .on("error", () => {}),
    ).catch(() => {}),
);
await once(server.listen(0, "127.0.0.1"), "listening");
process.send({ port: server.address().port });
