import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../support/gateway.ts";
import type { Random } from "../support/random.ts";
import { Mirror } from "./mirror.ts";

/** A paused gateway never answers. */
const PATIENCE_MS = 2000;

/** A copy that a named consumer keeps. Only what has yet to be acknowledged may come again. */
export class ConsumerCopy {
  readonly name: string;
  readonly mirror = new Mirror();
  repeats = 0;
  /** The checkpoints of the messages that have been applied, but not surely acknowledged. */
  readonly #unacknowledged = new Set<string>();
  #isStopped = false;

  constructor(name: string) {
    this.name = name;
  }

  stop() {
    this.#isStopped = true;
  }

  /** Pulls from any gateway and answers to any other. Some pages are given back, and some left to lapse. */
  async pull(gateways: Gateway[], random: Random) {
    const ask = async (path: string, body?: object) => {
      const init = {
        method: body ? "POST" : "GET",
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(PATIENCE_MS),
      };
      const answer: any = await fetch(random.pick(gateways).url + path, init)
        .then((response) => response.json())
        .catch(() => ({ type: "error", retryable: true }));
      assert.ok(answer.type !== "error" || answer.retryable || answer.code === "lease_lost", answer.message);
      return answer.type === "error" ? sleep(50) : answer;
    };
    while (!this.#isStopped) {
      const page = await ask(`/v1/changes?consumer=${this.name}&waitMs=300&limit=${random.int(1, 500)}`);
      if (!page?.lease || random.oneIn(200)) continue;
      const { checkpoint, lease } = page;
      if (random.oneIn(20)) {
        await ask(`/v1/consumers/${this.name}/nack`, { lease });
        continue;
      }
      this.#apply(page);
      if (!(await ask(`/v1/consumers/${this.name}/ack`, { checkpoint, lease }))) continue;
      for (const message of page.messages) this.#unacknowledged.delete(message.checkpoint);
    }
  }

  /** Starts an endpoint that is sometimes slow and sometimes fails, and gives its settings. */
  async listen(random: Random) {
    let lastId: unknown;
    const server = createServer((request, response) => {
      const handle = async (page) => {
        if (random.oneIn(30)) return void response.writeHead(503).end();
        const id = request.headers["webhook-id"];
        if (id !== lastId) this.#unacknowledged.clear();
        lastId = id;
        this.#apply(page);
        await sleep(random.int(0, 200));
        response.end();
      };
      void json(request).then(handle, () => {});
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    return {
      url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      secret: randomBytes(32).toString("base64"),
    };
  }

  #apply({ messages }) {
    for (const message of messages) {
      assert.equal(message.type, "transaction", `${this.name} was sent ${JSON.stringify(message)}`);
      if (this.#unacknowledged.has(message.checkpoint)) this.repeats++;
      else this.mirror.apply(message);
      this.#unacknowledged.add(message.checkpoint);
    }
  }
}
