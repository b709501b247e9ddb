import { createParser } from "eventsource-parser";
import { WebSocket } from "ws";
import { changesOf, toQuery, until } from "./gateway.ts";

export const TRANSPORTS = ["ws", "sse", "poll"] as const;

/** Collects a feed over one transport, with no reconnecting. A refusal comes as a message on all three. */
export function subscribe(transport: (typeof TRANSPORTS)[number], { url }: { url: string }, parameters: object = {}) {
  const abort = new AbortController();
  const subscriber = {
    messages: [] as any[],
    /** The WebSocket close code or the last HTTP status, once the feed has ended; 0 if the connection failed. */
    ended: undefined as number | undefined,
    get transactions() {
      return subscriber.messages.filter(({ type }) => type === "transaction");
    },
    get changes() {
      return changesOf(subscriber.messages);
    },
    get checkpoint(): string | undefined {
      return subscriber.messages.findLast(({ checkpoint }) => checkpoint)?.checkpoint;
    },
    /** Waits for a message that `accept` takes. */
    receives: (accept: (message: any) => boolean) =>
      until(() => subscriber.messages.find(accept), `a message where ${String(accept)}`),
    opened: () => until(() => subscriber.messages.length > 0),
    ends: () => until(() => subscriber.ended !== undefined).then(() => subscriber.ended),
    close: () => abort.abort(),
  };
  const receive = (text: string) => subscriber.messages.push(JSON.parse(text));

  const readers = {
    ws: () =>
      new Promise<number>((resolve, reject) => {
        const socket = new WebSocket(`${url}/v1/ws?${toQuery(parameters)}`, { maxPayload: 0 });
        socket
          .on("message", (data: Buffer) => receive(data.toString()))
          .on("close", resolve)
          .on("error", reject);
        abort.signal.addEventListener("abort", () => socket.terminate());
      }),
    async sse() {
      const response = await fetch(`${url}/v1/sse?${toQuery(parameters)}`, { signal: abort.signal });
      const parser = createParser({ onEvent: ({ data }) => receive(data) });
      if (!response.ok) receive(await response.text());
      else for await (const text of response.body!.pipeThrough(new TextDecoderStream())) parser.feed(text);
      return response.status;
    },
    async poll() {
      for (let next = {}; ;) {
        const response = await fetch(`${url}/v1/changes?${toQuery({ ...parameters, ...next })}`, {
          signal: abort.signal,
        });
        const page: any = await response.json();
        subscriber.messages.push(...(response.ok ? page.messages : [page]));
        if (!response.ok || page.messages.at(-1)?.type === "halted") return response.status;
        subscriber.messages.push({ type: "checkpoint", checkpoint: page.checkpoint, upToDate: page.upToDate });
        next = { from: page.checkpoint, waitMs: 500 };
      }
    },
  };
  void readers[transport]()
    .catch(() => 0)
    .then((code) => (subscriber.ended = code));
  return subscriber;
}
