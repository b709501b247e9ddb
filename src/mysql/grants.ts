import { isDeepStrictEqual } from "node:util";
import type { SourceQuery } from "./source-query.ts";
import { SqlTokens } from "./sql/tokens.ts";

/** Each of these shows a table's keys, unless it is granted on columns only. */
const SHOWING_TABLES = ["SELECT", "REFERENCES"];

/** A name is undefined where the grant says `*`. */
interface Grant {
  readonly isRevoked: boolean;
  readonly schema: string | undefined;
  readonly table: string | undefined;
}

type SchemaTest = (granted: string, schema: string) => boolean;

/** What the gateway's account may see, roles included. `information_schema` just leaves out the rest. */
export class Grants {
  /** As SHOW GRANTS gives them. */
  readonly #statements: readonly string[];
  readonly #grants: readonly Grant[];
  readonly #matchesSchema: SchemaTest;

  private constructor(statements: readonly string[], matchesSchema: SchemaTest, privileges: readonly string[]) {
    this.#statements = statements;
    this.#grants = statements.flatMap((statement) => parseGrant(statement, ["ALL", ...privileges]));
    this.#matchesSchema = matchesSchema;
  }

  static async read(query: SourceQuery): Promise<Grants> {
    const statements = (await query("SHOW GRANTS")).map((row) => String(Object.values(row)[0]));
    const [setting] = await query("SELECT @@global.partial_revokes AS isOn");
    // With `partial_revokes` on, a grant names its schema letter for letter, backslashes included.
    return new Grants(statements, Number(setting?.isOn) === 1 ? Object.is : matchesLike, SHOWING_TABLES);
  }

  /** The same account's grants of other privileges. Any one of them will do. */
  of(privileges: readonly string[]): Grants {
    return new Grants(this.#statements, this.#matchesSchema, privileges);
  }

  /** Whether a grant covers every schema but those that are `revoked`. If none does, there may be schemas that nothing shows. */
  get isGlobal(): boolean {
    return this.#grants.some(({ schema }) => schema === undefined);
  }

  /** The schemas that a partial revoke takes out of a global grant. */
  get revoked(): string[] {
    return this.#grants.flatMap(({ isRevoked, schema }) => (isRevoked && schema !== undefined ? [schema] : []));
  }

  equals(other: Grants): boolean {
    return this.#matchesSchema === other.#matchesSchema && isDeepStrictEqual(this.#grants, other.#grants);
  }

  /** With no table: whether it sees all that the schema could hold. */
  sees(schema: string, table?: string): boolean {
    const applying = this.#grants.filter((grant) =>
      grant.table === undefined
        ? grant.schema === undefined || this.#matchesSchema(grant.schema, schema)
        : grant.schema === schema && grant.table === table,
    );
    // A partial revoke takes a schema out of a global grant.
    const isRevoked = applying.some((grant) => grant.isRevoked);
    return applying.some((grant) => !grant.isRevoked && !(isRevoked && grant.schema === undefined));
  }
}

const MAY_REPLICATE = /^GRANT [A-Z_, ]*\b(?:ALL PRIVILEGES|REPLICATION SLAVE)\b[A-Z_, ]* ON \*\.\* TO /;

/** Whether the account may read the binary log. */
export async function mayReplicate(query: SourceQuery): Promise<boolean> {
  return (await query("SHOW GRANTS")).some((row) => MAY_REPLICATE.test(String(Object.values(row)[0])));
}

/** `GRANT privileges ON schema.table TO account`, or a partial `REVOKE` of the same form. */
function parseGrant(text: string, privileges: readonly string[]): Grant[] {
  const sql = new SqlTokens(text, { ansiQuotes: true, backslashEscapes: true, serverVersion: 0 });
  const isRevoked = sql.take().key === "REVOKE";
  let isRelevant = false;
  for (sql.skipTo("ON", ...privileges); sql.accept(...privileges); sql.skipTo("ON", ...privileges)) {
    isRelevant ||= !sql.sees("(");
  }
  const name = (): string | undefined => (sql.accept("*") ? undefined : sql.take().text);
  if (!isRelevant || !sql.accept("ON")) return [];
  const schema = name();
  return sql.accept(".") ? [{ isRevoked, schema, table: name() }] : [];
}

/** By default, a grant on a schema names it by a LIKE pattern. */
function matchesLike(pattern: string, name: string): boolean {
  const source = pattern.replace(/(%)|(_)|\\?(.)/gsu, (_, many?: string, one?: string, literal: string = "") =>
    many ? ".*" : one ? "." : `\\u{${literal.codePointAt(0)!.toString(16)}}`,
  );
  return new RegExp(`^${source}$`, "su").test(name);
}
