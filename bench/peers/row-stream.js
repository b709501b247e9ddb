// The peer for snapshots: mysql2's row stream, with each row turned into JSON.
import { once } from "node:events";
import { createConnection } from "mysql2";

process.send({});
const [{ sql }] = await once(process, "message");
const connection = createConnection({
  host: "127.0.0.1",
  port: Number(process.argv[2]),
  user: "root",
  dateStrings: true,
  supportBigNumbers: true,
  bigNumberStrings: true,
});
let bytes = 0;
connection
  .query(sql)
  .stream()
  .on("data", (row) => (bytes += JSON.stringify(row).length))
  .on("end", () => process.send({ bytes }));
