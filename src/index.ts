export type { GatewayOptions } from "./server/config/schema.ts";
export { startGateway } from "./server/gateway.ts";
export type { Gateway } from "./server/gateway.ts";
export type { GatewayControls, GatewayHooks } from "./server/open-gateway.ts";
export { ConfigError } from "./model/errors.ts";
export type { HaltRecord, Status } from "./model/status.ts";
