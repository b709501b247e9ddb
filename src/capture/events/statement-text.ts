import { isAscii, isUtf8 } from "node:buffer";
import { textWriter } from "../../encode/charsets/collations.ts";
import { jsonOf } from "../../encode/value-writer.ts";
import type { Query } from "./query-event.ts";

/** How the server lays out a CREATE TABLE of its own making. It writes those in UTF-8, whatever the event says. */
const GENERATED_CREATE = /^CREATE TABLE [^\n]{1,1024} \(\n {2}/;

/** Decoded before it is split into tokens, since in some character sets a backtick can be half of a character. */
export function statementText({ sql, clientCollation }: Query): string {
  if (isAscii(sql) || (isUtf8(sql) && GENERATED_CREATE.test(sql.toString()))) return sql.toString();
  return String(JSON.parse(jsonOf(textWriter(clientCollation), sql)));
}
