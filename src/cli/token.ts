import { SignJWT } from "jose";
import { z } from "zod";
import { checkQualifiedColumns, scopeClaims } from "../feed/filters/scope-claims.ts";
import { ConfigError } from "../model/errors.ts";
import { parseOptions } from "../server/config/config.ts";
import { Exit } from "./exit-codes.ts";
import { tokenOptions } from "./options.ts";
import type { Given } from "./settings.ts";
import { whereOf } from "./where-flags.ts";

export async function run(settings: Given): Promise<number> {
  const options = parseOptions(tokenOptions, settings);
  const { tables, consumer: consumers, columns, snapshot, expiresIn, url } = options;
  const [where, filter] = [whereOf(options.where, "where"), whereOf(options.filter, "filter")];
  const [secret] = options.jwtSecret;
  if (secret === undefined) {
    throw new ConfigError("invalid_config", "--jwt-secret, or TAILRACE_JWT_SECRET, must hold the gateway's secret.");
  }
  if (tables.length + consumers.length === 0) {
    throw new ConfigError("invalid_config", "--tables is required, or else --consumer. For all tables, give '*'.");
  }
  if (tables.length === 0 && (columns.length > 0 || where || filter || snapshot)) {
    throw new ConfigError(
      "invalid_config",
      "--columns, --where, --filter and --snapshot need --tables. A consumer has its own filter.",
    );
  }

  const scope = parseOptions(z.object(scopeClaims).superRefine(checkQualifiedColumns), {
    tables: tables.length > 0 ? tables : undefined,
    columns: columns.length > 0 ? columns : undefined,
    where,
    filter,
  });
  const token = await new SignJWT({
    ...scope,
    consumers: consumers.length > 0 ? consumers : undefined,
    snapshot: snapshot || undefined,
    iss: options.jwtIssuer,
    aud: options.jwtAudience,
    exp: Math.ceil((Date.now() + expiresIn) / 1000),
  })
    .setProtectedHeader({ alg: "HS256", typ: "JWT" })
    .setIssuedAt()
    .sign(Buffer.from(secret));
  console.log(token);
  const target = tables.length > 0 ? `${url}/v1/sse` : `'${url}/v1/changes?consumer=${consumers[0]}'`;
  if (url !== undefined) console.error(`Try it: curl -N -H "Authorization: Bearer $TOKEN" ${target}`);
  return Exit.OK;
}
