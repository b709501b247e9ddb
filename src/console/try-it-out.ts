/*
 * Makes the requests of "Try it out" in the API reference. That shows an answer only once it has ended, and takes long
 * to draw a large one, so it is given the first seconds of a stream and the beginning of a long page.
 */
import { noteAnswer, withExampleValues } from "./example-values.ts";
import type { Draft } from "./example-values.ts";

const LISTEN_MS = 3000;
const SHOWN_CHARACTERS = 100_000;

const STREAM_GOES_ON = `The stream goes on. This page listens for ${LISTEN_MS / 1000} seconds.`;
const ANSWER_GOES_ON = "The answer goes on. This page shows only its beginning: use curl, or a smaller limit.";

function excerpt(text: string, note: string): Response {
  return new Response(`${text.slice(0, SHOWN_CHARACTERS)}\n\n[${note}]`, { headers: { "content-type": "text/plain" } });
}

async function overHttp(url: URL, request: RequestInit): Promise<Response> {
  const response = await fetch(url, request);
  if (!response.ok || response.body === null || response.status === 204) return response;
  if (response.headers.get("content-type")?.startsWith("text/event-stream")) return listenTo(response.body);
  const text = await response.text();
  noteAnswer(url, text);
  return text.length > SHOWN_CHARACTERS ? excerpt(text, ANSWER_GOES_ON) : new Response(text, response);
}

async function listenTo(stream: NonNullable<Response["body"]>): Promise<Response> {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let [text, note] = ["", "The stream has ended."];
  const stop = (): void => {
    note = STREAM_GOES_ON;
    void reader.cancel();
  };
  const timer = setTimeout(stop, LISTEN_MS);
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    text += next.value;
    if (text.length > SHOWN_CHARACTERS) stop();
  }
  clearTimeout(timer);
  return excerpt(text, note);
}

function overWebSocket(url: URL, request: RequestInit): Promise<Response> {
  // A browser's WebSocket takes no headers.
  const token = new Headers(request.headers).get("authorization")?.replace(/^Bearer /, "");
  if (token) url.searchParams.set("token", token);
  const socket = new WebSocket(url.href.replace(/^http/, "ws"));
  return new Promise((resolve) => {
    let text = "";
    const finish = (note: string): void => {
      resolve(excerpt(text, note));
      socket.close();
    };
    setTimeout(finish, LISTEN_MS, STREAM_GOES_ON);
    socket.addEventListener("close", ({ code }) => finish(`The WebSocket closed with code ${code}.`));
    socket.addEventListener("message", ({ data }) => {
      if ((text += `${data}\n`).length > SHOWN_CHARACTERS) finish(ANSWER_GOES_ON);
    });
  });
}

function userFetch(address: string, request: RequestInit): Promise<Response> {
  const url = new URL(address, location.href);
  return url.pathname.endsWith("/v1/ws") ? overWebSocket(url, request) : overHttp(url, request);
}

Object.assign(globalThis, { tryItOut: async (draft: Draft) => ({ ...(await withExampleValues(draft)), userFetch }) });
