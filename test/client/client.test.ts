import { once } from "node:events";
import { request as forward } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { HaltedError, TailraceError, drain, joinParts, stringifyJson, subscribe } from "../../src/client/index.ts";
import { serve } from "../consumers/endpoint.ts";
import { idsOf, useShop } from "../consumers/shop.ts";
import { until } from "../support/gateway.ts";
import { JWT_SECRET, mint } from "./jwt.ts";

const token = "a-token-that-is-long-enough-to-be-taken";
const shop = useShop({ "admin-token": token, "jwt-secret": JWT_SECRET });

/** Runs a subscription in the background. `ended` gives what it threw. */
function follow(options, wrap = (messages) => messages) {
  const stop = new AbortController();
  const [messages, retries]: any[][] = [[], []];
  const onRetry = ({ error }) => retries.push(error);
  const ended = (async () => {
    const all = subscribe({ url: shop.gateway.url, token, signal: stop.signal, onRetry, ...options });
    for await (const message of wrap(all)) messages.push(message);
  })().catch((error) => error);
  onTestFinished(() => stop.abort());
  return { messages, retries, ended, stop, ids: () => idsOf(messages), opened: () => until(() => messages.length) };
}

/** Stands before the gateway under a path. Each request meets the next of `faults`, which may call `pass`. */
async function proxy(...faults: ((response, pass) => unknown)[]) {
  const origin = await serve(async (request, response) => {
    const { method, headers, url } = request;
    const pass = async () => {
      const upstream = request.pipe(forward(shop.gateway.url + url!.replace("/feed", ""), { method, headers }));
      response.on("close", () => upstream.destroy());
      return (await once(upstream, "response"))[0].on("error", () => {});
    };
    await (faults.shift() ?? relay)(response, pass);
  });
  return `${origin}/feed`;
}
const relay = (response, pass) =>
  pass().then((answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
const status = (code) => (response) => response.writeHead(code, { "content-type": "text/html" }).end("<h1>Oh</h1>");
/** Passes the stream on up to the middle of its third transaction, and then does something else. */
const partly = (then) => async (response, pass) => {
  const answer = await pass();
  let text = "";
  answer.setEncoding("utf8").on("data", (chunk) => (text += chunk));
  await until(() => text.split('"changes"').length > 3);
  response
    .writeHead(200, answer.headers)
    .write(text.split('"changes"').slice(0, 3).join('"changes"'), () => then(response));
};

describe("subscribe", () => {
  test("passes every feed parameter, and ends quietly on abort", async () => {
    const from = await shop.now();
    await shop.write(1, { table: "other", tenant: 7 });
    await shop.write(1);
    const [id] = await shop.write(1, { tenant: 7 });
    const filter = { tables: ["shop.orders"], ops: ["insert"], columns: ["tenant"], where: { tenant: [7n, 8] } };
    const feed = follow({ from, ...filter });
    await until(() => feed.messages.some(({ upToDate }) => upToDate));
    expect(feed.messages.flatMap(({ changes = [] }) => changes.map(({ after }) => after))).toEqual([{ id, tenant: 7 }]);
    feed.stop.abort();
    expect(await feed.ended).toBeUndefined();
    await shop.gateway.reaches(({ subscribers }) => subscribers.total === 0);
  });

  test("passes operators, `changed` and dates, and reports warnings", async () => {
    const [warnings, from] = [[], new Date()];
    const [id] = await shop.write(2, { tenant: 7 });
    const where = { id: { $lte: id }, $or: [{ tenant: 7n }, { tenant: new Date(0) }] };
    const feed = follow({
      from,
      tables: "shop.orders",
      changed: ["note"],
      where,
      onWarning: (one) => warnings.push(one),
    });
    await until(() => feed.messages.some(({ upToDate }) => upToDate));
    expect(feed.messages.flatMap(({ changes = [] }) => changes).at(-1).key).toEqual({ id });
    expect(warnings).toEqual([expect.stringContaining('"1970-01-01T00:00:00.000Z" matches no value of tenant')]);
    feed.stop.abort();
  });

  test("leaving the loop closes the connection", async () => {
    for await (const message of subscribe({ url: shop.gateway.url, token })) if (message) break;
    expect(await shop.gateway.reaches(({ subscribers }) => subscribers.total === 0)).toBeDefined();
  });

  test("gives each message once across a 502, a cut, a 404 and a silence", async () => {
    const from = await shop.now();
    const ids = await shop.write(10);
    const cut = partly((response) => response.end());
    const url = await proxy(
      status(502),
      cut,
      status(404),
      partly(() => {}),
    );
    const feed = follow({ url, from, idleTimeoutMs: 1500 });
    await expect.poll(feed.ids).toEqual(ids);
    expect(feed.retries.slice(0, 4).map((error) => error.status ?? error.message)).toEqual([
      502,
      "The gateway closed the stream.",
      404,
      expect.stringContaining("was silent"),
    ]);
  });

  test("does not take a slow loop for a silent connection", async () => {
    await shop.now();
    const retries: unknown[] = [];
    const options = { url: shop.gateway.url, token, idleTimeoutMs: 1000, onRetry: (retry) => retries.push(retry) };
    const messages = subscribe(options);
    await messages.next();
    await Promise.all([shop.write(1), sleep(1100)]);
    for await (const { type } of messages) if (type === "transaction") break;
    expect(retries).toEqual([]);
  });

  test("from now, misses nothing that commits while the gateway is down", async () => {
    await shop.now();
    const feed = follow({});
    await feed.opened();
    await shop.gateway.stop("SIGKILL");
    await shop.mysql.sql("INSERT INTO orders VALUES (-1, 1, '')");
    await shop.gateway.start();
    await expect.poll(feed.ids).toEqual([-1]);
  });

  test("asks a token function again when its token expires, and throws for a fixed one", async () => {
    const from = await shop.now();
    const lifetimes = [-60, 1];
    const renewing = follow({ from, token: () => mint({}, lifetimes.shift()) });
    const fixed = follow({ token: await mint({}, 1) });
    const hopeless = follow({ token: () => "wrong" });
    const ids = await shop.write(1);
    expect(await fixed.ended).toMatchObject({ code: "token_expired", retryable: false });
    await until(() => renewing.retries.length === 2);
    ids.push(...(await shop.write(1)));
    await expect.poll(renewing.ids).toEqual(ids);
    expect(await hopeless.ended).toMatchObject({ code: "unauthorized", status: 401 });
  });

  test("a token function that has no token to give does not hide a halt", async () => {
    const messages = [
      { type: "checkpoint", checkpoint: "a", upToDate: false, state: "halted" },
      { type: "halted", checkpoint: "a", reason: "data_gap" },
    ];
    const body = messages.map((message) => `data: ${JSON.stringify(message)}\n\n`).join("");
    const url = await serve((_, response) =>
      response.writeHead(200, { "content-type": "text/event-stream" }).end(body),
    );
    const feed = follow({ url, token: () => undefined, onRetry: () => expect.unreachable() });
    expect(await feed.ended).toBeInstanceOf(HaltedError);
  });

  test("backs off further while each stream fails right after its opening checkpoint", async () => {
    const opening = { type: "checkpoint", checkpoint: "a", upToDate: false, state: "reconnecting" };
    const failure = { type: "error", code: "unavailable", message: "", retryable: true };
    const rows = { type: "snapshot", checkpoint: "b", changes: [] };
    const streams = [[opening], [opening, opening], [opening], [opening, rows]];
    const url = await serve((_, response) => {
      const body = [...(streams.shift() ?? []), failure].map((message) => `data: ${JSON.stringify(message)}\n\n`);
      response.writeHead(200, { "content-type": "text/event-stream" }).end(body.join(""));
    });
    const attempts: number[] = [];
    follow({ url, onRetry: ({ attempt }) => attempts.push(attempt) });
    await expect.poll(() => attempts.slice(0, 4)).toEqual([1, 2, 3, 1]);
  });

  test("keeps every digit of the numbers in a JSON column, as drain does", async () => {
    const document = "[9007199254740993,0.12345678901234567890123,1.5]";
    await shop.mysql.sql("CREATE TABLE documents (id INT PRIMARY KEY, body JSON)");
    const consumer = await shop.newConsumer();
    const feed = follow({ from: await shop.now() });
    await shop.mysql.sql(`INSERT INTO documents VALUES (1, JSON_ARRAY(${document.slice(1, -1)}))`);
    const messages = [await until(() => feed.messages.find(({ changes }) => changes))];
    await drainOf(consumer, (drained) => messages.push(...drained));
    expect(messages.map(({ changes }) => stringifyJson(changes[0].after.body))).toEqual([document, document]);
  });

  test("throws at once for what another try cannot help", async () => {
    const failure = (options) => follow(options).ended;
    expect(await failure({ from: "abc" })).toBeInstanceOf(TailraceError);
    expect(await failure({ tables: "mysql.user" })).toMatchObject({ code: "invalid_request", status: 400 });
    expect(await failure({ url: await proxy(status(200)) })).toMatchObject({ code: "unexpected_response" });
    for (const options of [{ url: "localhost:8787" }, { where: { tenant: undefined } }]) {
      expect(await failure(options)).toBeInstanceOf(TypeError);
    }
  });

  test("joinParts gives a large transaction whole, across a reconnect, and refuses one past its limit", async () => {
    const from = await shop.now();
    const note = "😀".repeat(100_000);
    const rows = Array.from({ length: 20 }, (_, i) => [1_000_000 + i, 1, note]);
    await shop.mysql.sql("INSERT INTO orders VALUES ?", [rows]);
    const feed = follow({ from, url: await proxy(partly((response) => response.end())) }, joinParts);
    await until(() => feed.messages.some(({ upToDate }) => upToDate) && feed.ids().length > 0);
    const at = feed.messages.findIndex(({ type }) => type === "transaction");
    const { more, checkpoint, changes } = feed.messages[at];
    expect([more, checkpoint, feed.retries.length]).toEqual([undefined, await shop.now(), 1]);
    expect(changes.map(({ after }) => Object.values(after))).toEqual(rows);
    expect(new Set(feed.messages.slice(0, at).map((message) => message.checkpoint))).toEqual(new Set([from]));

    const limited = follow({ from }, (messages) => joinParts(messages, { maxChanges: 10 }));
    expect(await limited.ended).toMatchObject({ code: "transaction_too_large" });
    await expect(joinParts([] as any).next()).rejects.toThrow("takes a subscription");
  });
});

const drainOf = ({ name }, handle, options = {}) =>
  drain({ url: shop.gateway.url, token, consumer: name, ...options }, handle);

describe("drain", () => {
  test("handles every page once, across a 502 and an ack whose answer is lost", async () => {
    const consumer = await shop.newConsumer();
    const ids = await shop.write(5);
    const handled: any[] = [];
    const url = await proxy(status(502), relay, (response, pass) => pass().then(() => response.destroy()));
    const result = await drainOf(consumer, (messages) => handled.push(...messages), { url, limit: 2 });
    expect([result, idsOf(handled)]).toEqual([{ ended: "up_to_date", pages: 3, changes: 5 }, ids]);
    expect((await consumer.get()).lagBytes).toBe(0);
  });

  test("does not acknowledge a page whose handler fails, and leaves a leased consumer alone", async () => {
    const consumer = await shop.newConsumer();
    const { checkpoint } = await consumer.get();
    await shop.write(1);
    const fail = () => Promise.reject(new Error("No."));
    await expect(drainOf(consumer, fail)).rejects.toThrow("No.");
    expect(await consumer.get()).toMatchObject({
      checkpoint,
      leased: false,
      lastError: { message: "No.", attempts: 1 },
    });
    await consumer.pull();
    expect(await drainOf(consumer, fail)).toEqual({ ended: "busy", pages: 0, changes: 0 });
  });

  test("finishes the page in hand at the deadline or on abort, and begins no other", async () => {
    const consumer = await shop.newConsumer();
    const ids = await shop.write(3);
    const deadline = Date.now() + 1500;
    const late = await drainOf(consumer, () => until(() => Date.now() > deadline), { limit: 1, deadline });
    const stop = new AbortController();
    const aborted = await drainOf(consumer, () => stop.abort(), { limit: 1, signal: stop.signal });
    expect([late, aborted]).toMatchObject([
      { ended: "deadline", pages: 1 },
      { ended: "aborted", pages: 1 },
    ]);
    expect(idsOf((await consumer.page()).messages)).toEqual(ids.slice(2));
  });

  test("handles a page that was on its way at the deadline, which would otherwise stay leased", async () => {
    const consumer = await shop.newConsumer();
    await shop.write(2);
    const deadline = Date.now() + 1000;
    const url = await proxy(async (response, pass) => {
      const answer = await pass();
      await until(() => Date.now() > deadline);
      await relay(response, async () => answer);
    });
    expect(await drainOf(consumer, () => {}, { url, deadline, limit: 1 })).toMatchObject({
      ended: "deadline",
      pages: 1,
    });
  });

  test("throws if the gateway has not served it by the deadline", async () => {
    for (const answer of [status(502), () => {}]) {
      const options = { url: await serve((_, response) => answer(response)), deadline: Date.now() + 400 };
      await expect(drainOf({ name: "any" }, () => {}, options)).rejects.toBeInstanceOf(TailraceError);
    }
  });
});

test("a halt and a gap are thrown, after everything before them", async () => {
  const consumer = await shop.newConsumer();
  const from = await shop.now();
  const ids = await shop.write(2);
  await shop.halt();
  const feed = follow({ from });
  const halted = await feed.ended;
  expect(halted).toBeInstanceOf(HaltedError);
  expect([halted.reason, halted.checkpoint, feed.ids()]).toEqual([
    "statement_logged",
    feed.messages.at(-1).checkpoint,
    ids,
  ]);
  await expect(drainOf(consumer, () => {})).rejects.toBeInstanceOf(HaltedError);
  expect((await consumer.get()).checkpoint).toBe(halted.checkpoint);

  await shop.acceptGap();
  const gap = { code: "data_gap", resumeFrom: expect.any(String) };
  expect(await follow({ from }).ended).toMatchObject(gap);
  await expect(drainOf(consumer, () => {})).rejects.toMatchObject(gap);
});
