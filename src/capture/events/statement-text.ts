import { isAscii, isUtf8 } from "node:buffer";
import { textWriter } from "../../encode/charsets/collations.ts";
import { jsonOf } from "../../encode/value-writer.ts";
import type { Query } from "./query-event.ts";

/** How the server lays out a CREATE TABLE of its own making. People paste that layout too. */
const GENERATED_LAYOUT = /^CREATE TABLE .{1,1024}? \(\n {2}/s;
/** What the server adds when it logs a table made by a query, and one whose primary key it has supplied. */
const FROM_QUERY = /\n\)[^\n]* START TRANSACTION(?:$|\n)/;
const WITH_GENERATED_KEY = /\(\n {2}[`"]?my_row_id[`"]? bigint unsigned NOT NULL AUTO_INCREMENT \/\*!80023 INVISIBLE/;

/** Decoded before it is split into tokens, since in some character sets a backtick can be half of a character. */
export function statementText(query: Query): string {
  const { sql, clientCollation } = query;
  if (isAscii(sql) || isGeneratedCreate(query)) return sql.toString();
  return String(JSON.parse(jsonOf(textWriter(clientCollation), sql)));
}

/** The server writes these in UTF-8, whatever the event says. The third kind is a table made LIKE a temporary one. */
function isGeneratedCreate({ sql, isThreadSpecific }: Query): boolean {
  if (!isUtf8(sql)) return false;
  const text = sql.toString();
  return GENERATED_LAYOUT.test(text) && (FROM_QUERY.test(text) || WITH_GENERATED_KEY.test(text) || isThreadSpecific);
}
