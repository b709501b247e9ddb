export type { GatewayOptions } from "./server/config/schema.ts";
export { startGateway } from "./server/gateway.ts";
export type { Gateway, GatewayHooks } from "./server/gateway.ts";
export { ConfigError } from "./model/errors.ts";
export type { HaltRecord, Status } from "./model/status.ts";
