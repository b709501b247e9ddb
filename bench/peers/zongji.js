// The baseline: a gateway as one would write it in an afternoon. It keeps no log and checks no checksums.
import { once } from "node:events";
import ZongJi from "@vlasky/zongji";
import { WebSocketServer } from "ws";

const OPS = { writerows: "insert", updaterows: "update", deleterows: "delete" };

const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
await once(server, "listening");
process.send({ port: server.address().port });
const [{ start }] = await once(process, "message");

const zongji = new ZongJi({ host: "127.0.0.1", port: Number(process.argv[2]), user: "root", dateStrings: true });
let [changes, rows] = [[], 0];
zongji.on("binlog", (event) => {
  const name = event.getEventName();
  if (name in OPS) {
    const { parentSchema: schema, tableName: table } = event.tableMap[event.tableId];
    for (const row of event.rows)
      changes.push({ op: OPS[name], schema, table, ...(name === "updaterows" ? row : { after: row }) });
  } else if (name === "xid" && changes.length > 0) {
    const message = JSON.stringify({ type: "transaction", changes });
    for (const client of server.clients) client.send(message);
    rows += changes.length;
    if (changes[0].table === "finish") process.send({ rows });
    changes = [];
  }
});
zongji.start({ serverId: 77, gtidSet: start, includeEvents: ["tablemap", "xid", ...Object.keys(OPS)] });
