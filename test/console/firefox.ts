import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { WebSocket } from "ws";
import { start } from "../support/command.ts";
import { until } from "../support/gateway.ts";
import { findProgram } from "../support/programs.ts";

export const KEYS = { enter: "\uE007", down: "\uE015" };

/** One tab of a stock Firefox, driven through WebDriver BiDi. Playwright needs commands that the ESR lacks. */
export async function launchFirefox() {
  const profile = mkdtempSync(join(tmpdir(), "tailrace-firefox-"));
  const flags = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"];
  const { child, output, ended } = start(findProgram("firefox"), flags);
  const address = await until(() => /listening on (ws:\S+)\s/.exec(output.stderr)?.[1], "Firefox to listen", 100_000);
  const socket = new WebSocket(`${address}/session`);
  await once(socket, "open");

  const errors: string[] = [];
  let lastId = 0;
  socket.on("message", (data: Buffer) => {
    const message = JSON.parse(data.toString());
    if (message.params?.type === "javascript") errors.push(message.params.text);
    socket.emit(`answer ${message.id}`, message);
  });
  async function send(method: string, params: object) {
    socket.send(JSON.stringify({ id: ++lastId, method, params }));
    const [answer] = await once(socket, `answer ${lastId}`);
    if (answer.type === "error") throw new Error(`${method}: ${answer.message}`);
    return answer.result;
  }
  await send("session.new", { capabilities: {} });
  await send("session.subscribe", { events: ["log.entryAdded"] });
  const { context } = await send("browsingContext.create", { type: "tab" });

  async function evaluate(code: string) {
    const expression = `JSON.stringify((${code}) ?? null)`;
    const outcome = await send("script.evaluate", { expression, target: { context }, awaitPromise: false });
    if (outcome.type === "exception") throw new Error(outcome.exceptionDetails.text);
    return JSON.parse(outcome.result.value);
  }
  const visible = (selector: string) =>
    `[...document.querySelectorAll(${JSON.stringify(selector)})].filter((one) => one.checkVisibility())`;
  const shows = (selector: string) => expect.poll(() => evaluate(`${visible(selector)}.map((one) => one.innerText)`));
  async function call(selector: string, method: "click" | "focus") {
    await until(() => evaluate(`${visible(selector)}.length`).catch(() => 0), selector);
    await evaluate(`${visible(selector)}[0].${method}()`);
  }

  return {
    /** What the pages have thrown. */
    errors,
    evaluate,
    shows,
    goto: (url: string) => send("browsingContext.navigate", { context, url, wait: "complete" }),
    click: (selector: string) => call(selector, "click"),
    async type(selector: string, keys: string) {
      await call(selector, "focus");
      const actions = keys.split("").flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value })));
      await send("input.performActions", { context, actions: [{ type: "key", id: "keyboard", actions }] });
    },
    async close() {
      socket.terminate();
      child.kill();
      await ended;
      rmSync(profile, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
