import { SignJWT } from "jose";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { changesOf, startGateway } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import type { Mysql } from "../../support/mysql.ts";
import { subscribe } from "../../support/subscriber.ts";

export const SECRET = "a-signing-secret-of-32-characters";

export const inSeconds = (seconds: number) => Math.ceil(Date.now() / 1000) + seconds;

export const mint = (claims: object, key: any = Buffer.from(SECRET), header: any = { alg: "HS256" }) =>
  new SignJWT({ exp: inSeconds(600), tables: ["*"], ...claims }).setProtectedHeader(header).sign(key);

/** How a refusal with this HTTP status ends a subscriber. */
export const endingOf = (transport: string, status: number) => (transport === "ws" ? 4000 + status : status);

/** A subscriber that lasts until its test ends. */
export function follow(...given: Parameters<typeof subscribe>) {
  const subscriber = subscribe(...given);
  onTestFinished(subscriber.close);
  return subscriber;
}

/** A server with an empty database `shop`, and a gateway on it, for all the tests of a file. */
export function useStage(flags: Record<string, unknown> = {}) {
  const stage = {
    mysql: undefined as Mysql,
    gateway: undefined as Gateway,
    /** The checkpoint after all that the server has. */
    now: async (): Promise<string> => (await stage.gateway.caughtUp(stage.mysql)).checkpoint,
    /** Runs statements, and gives the checkpoint from before them once the log has them. */
    async run(statements: string, values?: unknown[]) {
      const from = await stage.now();
      await stage.mysql.sql(statements, values);
      await stage.now();
      return from;
    },
    /** One page, with no token but that of the parameters. */
    async page(parameters: object) {
      const subscriber = subscribe("poll", stage.gateway, parameters);
      await subscriber.opened().finally(subscriber.close);
      return { changes: changesOf(subscriber.messages), error: subscriber.messages.find(({ code }) => code) };
    },
    /** A second gateway on the same server, which lasts until its test ends. */
    async another(otherFlags: Record<string, unknown>) {
      const gateway = await startGateway(stage.mysql, otherFlags);
      onTestFinished(() => gateway.destroy());
      return gateway;
    },
  };
  beforeAll(async () => {
    stage.mysql = await startMysql();
    await stage.mysql.newDatabase("shop");
    stage.gateway = await startGateway(stage.mysql, flags);
  });
  afterAll(() => Promise.all([stage.gateway?.destroy(), stage.mysql?.destroy()]));
  return stage;
}
