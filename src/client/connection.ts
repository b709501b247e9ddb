import type { ErrorMessage } from "../model/messages.ts";
import { TailraceError, connectionFailed } from "./errors.ts";
import { decode } from "./text.ts";

/** The gateway speaks at least every 15 s. */
const IDLE_TIMEOUT_MS = 35_000;
const [FIRST_DELAY_MS, LONGEST_DELAY_MS] = [250, 10_000];
/** A token function gets this many tries in a row to give a token that works. */
const TOKEN_TRIES = 4;
const PASSING_STATUSES = new Set([408, 425, 429]);

export interface Retry {
  readonly error: unknown;
  /** Failures in a row, this one included. */
  readonly attempt: number;
  readonly delayMs: number;
}

export interface ConnectionOptions {
  /** The gateway, such as `https://feed.example.com`. A path is kept as a prefix. */
  readonly url: string | URL;
  /** A function is asked at the start, and again whenever the gateway refuses its token. */
  readonly token?: string | (() => string | Promise<string>);
  /** Aborting it ends the work without an error. */
  readonly signal?: AbortSignal;
  /** How long a connection may be silent before it is given up. 35 s by default. */
  readonly idleTimeoutMs?: number;
  /** Called before each wait for another try. To give up, throw. */
  readonly onRetry?: (retry: Retry) => void;
  readonly fetch?: (url: URL, init: RequestInit) => Promise<Response>;
}

export type Query = Record<string, string | number | undefined>;

export interface Call {
  readonly path: string;
  readonly query?: Query;
  readonly headers?: Record<string, string>;
  /** The media type of a good answer. */
  readonly accept: string;
  /** Makes it a POST. */
  readonly json?: object;
  /** How much longer than usual the answer may take. */
  readonly waitMs?: number;
  readonly signal?: AbortSignal;
}

/** The way to one gateway: its token, and what to do when a request fails. */
export class Connection {
  readonly idleTimeoutMs: number;
  readonly #options: ConnectionOptions;
  readonly #base: URL;
  #token: string | undefined;
  #failures = 0;
  #tokenFailures = 0;
  #hasAnswered = false;

  constructor(options: ConnectionOptions) {
    this.idleTimeoutMs = options.idleTimeoutMs ?? IDLE_TIMEOUT_MS;
    this.#options = options;
    this.#base = baseOf(options.url);
  }

  urlOf(path: string, query: Query = {}): URL {
    const url = new URL(path, this.#base);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    return url;
  }

  /** Makes one request, and gives the whole of its JSON answer. */
  async read(call: Omit<Call, "accept">): Promise<string> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.request({ ...call, accept: "application/json" })) chunks.push(chunk);
    this.succeeded();
    return decode(chunks);
  }

  /** Makes one request, and gives its body as it arrives. */
  async *request({ path, query, accept, json, waitMs = 0, signal, ...call }: Call): AsyncGenerator<Uint8Array> {
    const { idleTimeoutMs } = this;
    const { fetch: send = fetch } = this.#options;
    const url = this.urlOf(path, query);
    const headers = new Headers({ accept, ...call.headers, ...(json && { "content-type": "application/json" }) });
    const token = await this.token();
    if (token) headers.set("authorization", `Bearer ${token}`);
    signal?.throwIfAborted();

    const controller = new AbortController();
    const abort = (): void => controller.abort();
    /** Only time spent waiting for the network counts as silence, so a slow reader is never taken for a dead line. */
    const watch = async <T>(step: Promise<T>): Promise<T> => {
      const timer = setTimeout(abort, idleTimeoutMs + waitMs);
      try {
        return await step;
      } catch (cause) {
        const what = controller.signal.aborted ? `was silent for ${idleTimeoutMs} ms` : "failed";
        throw connectionFailed(`The connection to ${url.origin} ${what}.`, cause);
      } finally {
        clearTimeout(timer);
      }
    };
    signal?.addEventListener("abort", abort);
    try {
      const post = json && { method: "POST", body: JSON.stringify(json) };
      const response = await watch(send(url, { headers, signal: controller.signal, ...post }));
      if (!response.ok || !response.body || !response.headers.get("content-type")?.startsWith(accept)) {
        throw this.#refusalOf(response.status, await watch(response.text()));
      }
      this.#hasAnswered = true;
      const reader = response.body.getReader();
      for (let next; !(next = await watch(reader.read())).done;) yield next.value;
    } finally {
      signal?.removeEventListener("abort", abort);
      abort();
    }
  }

  /** The gateway has taken the token, though it may yet fail at the work. */
  admitted(): void {
    this.#hasAnswered = true;
    this.#tokenFailures = 0;
  }

  /** Work got done, so the next failure is the first again. */
  succeeded(): void {
    this.admitted();
    this.#failures = 0;
  }

  /** Waits until it is time for another try, or until `signal`. @throws the error, if another try cannot help. */
  async recover(error: unknown, signal: AbortSignal | undefined): Promise<void> {
    if (signal?.aborted) return;
    const isRefusal = error instanceof TailraceError;
    if (isRefusal && (error.code === "token_expired" || error.status === 401)) this.#token = undefined;
    const needsToken = typeof this.#options.token === "function" && this.#token === undefined;
    // With no token, what expired is a scope that the gateway's host app gave, and gives afresh.
    const mayPass = isRefusal && (error.retryable || (error.code === "token_expired" && !this.#options.token));
    if (needsToken ? ++this.#tokenFailures >= TOKEN_TRIES : !mayPass) throw error;

    const ceiling = Math.min(FIRST_DELAY_MS * 2 ** this.#failures++, LONGEST_DELAY_MS);
    const delayMs = Math.round((ceiling * (1 + Math.random())) / 2);
    this.#options.onRetry?.({ error, attempt: this.#failures, delayMs });
    await sleep(delayMs, signal);
  }

  async token(): Promise<string> {
    const { token } = this.#options;
    // A function that has no token to give has still answered, and `recover` must not wait for it to.
    return (this.#token ??= (typeof token === "function" ? await token() : token) ?? "").trim();
  }

  #refusalOf(status: number, body: string): TailraceError {
    const refusal = parseRefusal(body);
    if (refusal) return new TailraceError(refusal, { status });
    // Once the address has proved right, whatever a proxy says in the gateway's absence will pass, even a 404.
    const retryable = status >= 500 || PASSING_STATUSES.has(status) || (this.#hasAnswered && status !== 401);
    const message = `${this.#base.href} answered ${status}, and not as a Tailrace gateway does.`;
    return new TailraceError({ code: "unexpected_response", message, retryable }, { status });
  }
}

/** Takes the gateway's address also as that of one of its feeds, and in a browser, relative to the page. */
function baseOf(url: string | URL): URL {
  const { location }: { location?: { href: string } } = Object(globalThis);
  const base = new URL(String(url).trim().replace(/^ws/i, "http"), location?.href);
  if (!/^https?:$/.test(base.protocol) || base.username || base.password || base.search) {
    throw new TypeError("`url` must start with http:// or https://, and hold no credentials and no query.");
  }
  base.pathname = base.pathname.replace(/(?:\/v1\/(?:ws|sse|changes))?\/?$/, "/");
  return base;
}

function parseRefusal(body: string): ErrorMessage | undefined {
  try {
    const message: ErrorMessage = JSON.parse(body);
    return message.type === "error" && typeof message.retryable === "boolean" ? message : undefined;
  } catch {
    return undefined;
  }
}

export function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", wake);
  });
}
