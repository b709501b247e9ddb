import { get } from "node:http";
import { createParser } from "eventsource-parser";
import { WebSocket } from "ws";
import { toQuery } from "../../support/gateway.ts";

/** A stream whose reader can stop reading. It resolves at the first message. */
export function openPausable(
  transport: "ws" | "sse",
  url: string,
  parameters: object,
  receive: (message: any) => void,
) {
  const target = `${url}/v1/${transport}?${toQuery(parameters)}`;
  return new Promise<{ pause: () => void; resume: () => void; close: () => void; closed: Promise<unknown> }>(
    (resolve, reject) => {
      const deliver = (source, close: () => void) => {
        const closed = new Promise((done) => source.on("error", reject).on("close", done));
        return (text: string) => {
          receive(JSON.parse(text));
          resolve({ pause: () => source.pause(), resume: () => source.resume(), close, closed });
        };
      };
      if (transport === "ws") {
        const socket = new WebSocket(target);
        const onText = deliver(socket, () => socket.terminate());
        socket.on("message", (data: Buffer) => onText(data.toString()));
        return;
      }
      get(target, { agent: false }, (response) => {
        const onText = deliver(response, () => response.destroy());
        const parser = createParser({ onEvent: ({ data }) => onText(data) });
        response.setEncoding("utf8").on("data", (text: string) => parser.feed(text));
      }).on("error", reject);
    },
  );
}
