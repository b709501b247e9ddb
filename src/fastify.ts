import type { FastifyInstance, FastifyPluginAsync, FastifyRequest } from "fastify";
import type { Logger } from "pino";
import { mount } from "../routes/mount.ts";
import type { Where } from "./client/subscribe.ts";
import { ConfigError } from "./model/errors.ts";
import { parseConfig } from "./server/config/config.ts";
import type { GatewayOptions } from "./server/config/schema.ts";
import { openGateway } from "./server/open-gateway.ts";
import type { GatewayControls, GatewayHooks } from "./server/open-gateway.ts";

declare module "fastify" {
  interface FastifyInstance {
    readonly tailrace: GatewayControls;
  }
}

/** What a subscriber may see: the claims of a scoped token. */
export interface Scope {
  readonly tables: readonly string[];
  readonly columns?: readonly string[];
  /** Values and lists of values only, so that a user's input cannot bring in an operator. */
  readonly where?: Where;
  readonly filter?: Where;
  /** Allows snapshots, and so copies. */
  readonly snapshot?: boolean;
  /** When its streams end and the scope is asked for again, in seconds since 1970. By default never. */
  readonly exp?: number;
  /** Whose it is. Subscribers with the same one share `maxSubscribersPerToken`. */
  readonly sub?: string;
}

type Answer = Scope | null | undefined;

/** Settings of the server, which here is the app's. */
const SERVER_SETTINGS = /^(?:host|port|tls[A-Z]\w*)$/;

export interface PluginOptions
  extends Omit<GatewayOptions, "host" | "port" | `tls${string}`>, Pick<GatewayHooks, "onHalt"> {
  /** Such as `/feed`. All that is under it and is no route of the app's goes to the gateway. */
  readonly prefix?: string;
  /** Called after the app's own hooks, for each request that reads the feed. With no scope, it needs a token. */
  readonly scope?: (request: FastifyRequest) => Answer | Promise<Answer>;
}

async function register(host: FastifyInstance, { prefix, scope, onHalt, ...options }: PluginOptions): Promise<void> {
  const misplaced = Object.keys(options).find((name) => SERVER_SETTINGS.test(name));
  if (misplaced) throw new ConfigError("unknown_option", `${misplaced} is a setting of your app, not of the plugin.`);
  if (!/[^/]/.test(host.prefix + (prefix ?? ""))) {
    throw new ConfigError("invalid_config", 'The plugin needs a prefix of its own, such as { prefix: "/feed" }.');
  }
  if (host.initialConfig.http2) {
    throw new ConfigError("invalid_config", "The plugin needs an HTTP/1.1 app. Let a proxy speak HTTP/2 for it.");
  }
  const config = parseConfig(options);
  const logger: Logger = Object(host.log.child({}, options.logLevel === undefined ? {} : { level: config.logLevel }));
  const { app, controls, close } = await openGateway(config, logger, onHalt);
  host.addHook("onClose", close).decorate("tailrace", controls);
  await app.ready();
  await host.register(async (context) => mount(context, app, scope), { prefix });
}

/** A gateway within a Fastify app. It is not encapsulated, so that `app.tailrace` is there for whoever registers it. */
const plugin: FastifyPluginAsync<PluginOptions> = Object.assign(register, {
  [Symbol.for("skip-override")]: true,
  [Symbol.for("plugin-meta")]: { name: "tailrace", fastify: "5.x" },
});
export default plugin;
