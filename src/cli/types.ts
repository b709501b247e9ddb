import { z } from "zod";
import { parseColumnType } from "../model/column-spelling.ts";
import { tableSchema } from "../model/table-shape.ts";
import type { ColumnShape, TableShape } from "../model/table-shape.ts";
import { parseOptions } from "../server/config/config.ts";
import { Exit } from "./exit-codes.ts";
import { remoteSchema } from "./options.ts";
import { RemoteGateway } from "./remote-gateway.ts";
import type { Given } from "./settings.ts";
import { printable } from "./tail-view.ts";

const WIDEST_BIT_AS_NUMBER = 32;

/** As in docs/values.md. JSON, and any type that is newer than this list, is `unknown`. */
const WIRE_TYPES: readonly (readonly [RegExp, string])[] = [
  [/^(?:(?:tiny|small|medium)?int|year|float|double)$/, "number"],
  [/^(?:bigint|decimal|date|time|datetime|timestamp)$|(?:char|binary|text|blob)$/, "string"],
  [/^geom|(?:point|linestring|polygon)$/, "{ srid: number; wkb: string }"],
  [/^vector$/, "number[]"],
];

export async function run(settings: Given): Promise<number> {
  const gateway = new RemoteGateway(parseOptions(remoteSchema, settings));
  const { body } = await gateway.call("GET", "/v1/tables", z.object({ tables: z.array(tableSchema) }));
  const members = body.tables.flatMap(describeTable);
  console.log(
    ["// Made by `tailrace types`. Run it again after a migration.", "export interface Tables {", ...members, "}"].join(
      "\n",
    ),
  );
  return Exit.OK;
}

const literal = (text: string): string => printable(JSON.stringify(text));

function describeTable({ schema, table, columns }: TableShape): string[] {
  const members = columns.map((column) => {
    const name = /^[a-z_$][\w$]*$/i.test(column.name) ? column.name : literal(column.name);
    return `    ${name}: ${typeOf(column)};`;
  });
  return [`  ${literal(`${schema}.${table}`)}: {`, ...members, "  };"];
}

function typeOf({ type, nullable }: ColumnShape): string {
  const valueType = wireTypeOf(type);
  return nullable && valueType !== "unknown" ? `${valueType} | null` : valueType;
}

function wireTypeOf(type: string): string {
  const { base, size = 1, labels } = parseColumnType(type);
  if (base === "bit") return size <= WIDEST_BIT_AS_NUMBER ? "number" : "string";
  // Outside strict mode, MySQL stores a value that is no label as "".
  if (base === "enum") return unionOf([...labels, ""]);
  if (base === "set") return `(${unionOf(labels)})[]`;
  return WIRE_TYPES.find(([bases]) => bases.test(base))?.[1] ?? "unknown";
}

/** MySQL's catalogue shows a character of four bytes as `?`, so such a label may stand for another. */
const unionOf = (labels: readonly string[]): string =>
  labels.some((label) => label.includes("?")) ? "string" : [...new Set(labels)].map(literal).join(" | ");
