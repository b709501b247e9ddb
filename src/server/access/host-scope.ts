import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { Grant } from "../../feed/feed.ts";
import { checkQualifiedColumns, scopeClaims } from "../../feed/filters/scope-claims.ts";
import { Refusal } from "../../model/errors.ts";

/** Strict, since a misspelt `where` would show every row. */
const scopeSchema = z
  .strictObject({
    ...scopeClaims,
    tables: scopeClaims.tables.unwrap(),
    snapshot: z.boolean().default(false),
    exp: z.number().default(Infinity),
    sub: z.string().default(randomUUID),
  })
  .superRefine(checkQualifiedColumns);

/** What the `scope` function of a host app grants, if anything. @throws Refusal, or what that function does */
export async function grantOfScope(ask: () => unknown): Promise<Grant | undefined> {
  const answer = await Promise.resolve().then(ask).catch(refuseIfMeant);
  if (!answer) return undefined;
  const parsed = scopeSchema.safeParse(answer);
  if (!parsed.success) {
    const { path, message } = parsed.error.issues[0]!;
    throw new Refusal(
      "unauthorized",
      `The app's scope is wrong${path.length > 0 ? ` in \`${String(path[0])}\`` : ""}: ${message}`,
    );
  }
  const { exp, sub, ...scope } = parsed.data;
  if (exp * 1000 <= Date.now()) throw new Refusal("unauthorized", "The app's scope has expired.");
  return { ...scope, id: `sub ${sub}`, expiresAt: exp * 1000 };
}

/** Fastify's plugins for signing in throw errors with a status. */
function refuseIfMeant(error: unknown): never {
  const { statusCode }: { statusCode?: number } = Object(error);
  if (statusCode === 401 || statusCode === 403) throw new Refusal(statusCode === 401 ? "unauthorized" : "forbidden");
  throw error;
}
