import type { z } from "zod";
import { Capture } from "../../model/capture.ts";
import { ConfigError } from "../../model/errors.ts";
import { unknownName } from "../../model/nearest.ts";
import { resolveLiveness } from "../../supervisor/liveness.ts";
import type { Liveness } from "../../supervisor/liveness.ts";
import { hasCredentials } from "../access/gatekeeper.ts";
import { isLoopback } from "../access/loopback.ts";
import { configSchema, flagOf } from "./schema.ts";
import type { Settings } from "./schema.ts";
import { parseStart } from "./start.ts";

export type Config = Settings & Liveness;

/** Parses options against a schema whose keys are flags. An error names the flag, and quotes no secret. */
export function parseOptions<Schema extends z.ZodObject>(schema: Schema, options: unknown): z.output<Schema> {
  const parsed = schema.safeParse(options);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0]!;
  if (issue.code === "unrecognized_keys") {
    throw new ConfigError("unknown_option", unknownName("option", issue.keys[0] ?? "", Object.keys(schema.shape)));
  }
  throw new ConfigError("invalid_config", `${flagOf(String(issue.path[0]))}: ${issue.message}`);
}

/** Applies the defaults, then judges the settings together. */
export function parseConfig(options: unknown): Config {
  const settings = parseOptions(configSchema, options);
  const { host, allowAnonymous, jwksUrl, jwtIssuer, jwtAudience } = settings;
  const liveness = resolveLiveness(settings);
  if (!isLoopback(host) && !hasCredentials(settings) && !allowAnonymous) {
    throw new ConfigError(
      "credentials_required",
      `--host ${host} would show every change to anyone who can reach it. Set --token, or --allow-anonymous if that is meant.`,
    );
  }
  if (jwksUrl !== undefined && (jwtIssuer === undefined || jwtAudience === undefined)) {
    throw new ConfigError(
      "invalid_config",
      "--jwks-url needs --jwt-issuer and --jwt-audience, or a token meant for any other service would be accepted.",
    );
  }
  if (settings.followUrl !== undefined) assertFitsEdge(settings);
  return { ...settings, ...liveness };
}

/** An edge holds exactly what its publisher does, so a setting that says otherwise would be ignored in silence. */
function assertFitsEdge({ publishUrl, capture, exclude, excludeColumns, start }: Settings): void {
  const given = {
    publishUrl,
    capture: capture[0],
    exclude: exclude[0],
    excludeColumns: excludeColumns[0],
    start: parseStart(start).kind !== "now",
  };
  const [key] = Object.entries(given).find(([, value]) => value) ?? [];
  if (key === undefined) return;
  throw new ConfigError(
    "invalid_config",
    `${flagOf(key)} does not go with --follow-url: an edge serves all that the stream holds. Set it on the publisher.`,
  );
}

export const configuredCapture = ({ capture, exclude, excludeColumns }: Settings): Capture =>
  new Capture({ include: capture, exclude, excludeColumns });
