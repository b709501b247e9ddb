export type { GatewayOptions } from "./config/schema.ts";
export { startGateway } from "./gateway.ts";
export type { Gateway, GatewayHooks } from "./gateway.ts";
export { ConfigError } from "./vocabulary/errors.ts";
export type { HaltRecord, Status } from "./vocabulary/status.ts";
