import { randomUUID } from "node:crypto";
import type { WriteStream } from "node:tty";
import { styleText } from "node:util";
import type { FeedMessage } from "../client/types.ts";
import type { Change } from "../model/messages.ts";

const LONGEST_VALUE = 200;
const OP_COLOURS = new Map<string, Colour>([
  ["insert", "green"],
  ["update", "yellow"],
  ["delete", "red"],
]);
/** Controls, line separators and what reorders text. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
/** A number that a double would alter travels through `JSON.parse` as a string that starts with this. */
const NUMBER_MARK = randomUUID();
const MARKED_NUMBER = new RegExp(`"${NUMBER_MARK}([^"]*)"`, "g");

type Colour = "green" | "yellow" | "red" | "magenta" | "dim";
type Row = Readonly<Record<string, unknown>>;

/** Text that can do nothing to a terminal. JSON stays the same JSON. */
export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Turns each message's JSON into lines for a person: a heading, and then a line for each change. */
export function textView(stream: WriteStream): (json: string) => string {
  const hasColours = stream.isTTY && stream.hasColors();
  const paint = (colour: Colour, text: string): string => (hasColours ? styleText(colour, text) : text);
  const heading = (text: string): string => `${paint("dim", printable(text))}\n`;
  const line = (change: Change): string =>
    `  ${paint(OP_COLOURS.get(change.op) ?? "magenta", change.op.padEnd(8))} ${printable(describe(change))}\n`;
  let said: string | undefined;

  return (json) => {
    const message = parseExactly(json);
    if (message.type === "checkpoint") {
      const state = message.upToDate ? "up to date" : message.state === "streaming" ? "behind" : message.state;
      return state === said ? "" : heading(`-- ${(said = state)} at ${message.checkpoint}`);
    }
    const changes = message.changes.map(line).join("");
    if (message.type === "transaction") {
      return heading(`${message.committedAt}  ${message.gtid}${message.more ? "  (more follows)" : ""}`) + changes;
    }
    const { progress } = message;
    return heading(`snapshot${progress ? `  ${progress.rows} of about ${progress.estimatedRows} rows` : ""}`) + changes;
  };
}

function parseExactly(json: string): FeedMessage {
  let inString = false;
  const marked = json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    else if (!inString && String(Number(token)) !== token) return `"${NUMBER_MARK}${token}"`;
    return token;
  });
  return JSON.parse(marked);
}

function describe(change: Change): string {
  const name = nameOf(change);
  switch (change.op) {
    case "insert":
      return `${name}  ${pairs(change.after).join(" ")}`;
    case "delete":
      return `${name}  ${pairs(change.before).join(" ")}`;
    case "update": {
      const { key, before, after } = change;
      const changed = Object.keys(after)
        .filter((column) => JSON.stringify(before[column]) !== JSON.stringify(after[column]))
        .map((column) => `${column}: ${show(before[column])} → ${show(after[column])}`);
      return [name, pairs(key ?? before).join(" "), ...changed].join("  ");
    }
    case "rename":
      return `${name} → ${nameOf(change.to)}`;
    case "cascade":
      return change.foreignKey ? `${name}  from ${nameOf(change.foreignKey)}` : name;
    default:
      return name;
  }
}

const nameOf = ({ schema, table }: { schema: string | null; table: string | null }): string =>
  `${schema ?? "*"}.${table ?? "*"}`;

const pairs = (row: Row): string[] => Object.entries(row).map(([column, value]) => `${column}=${show(value)}`);

function show(value: unknown): string {
  const text = JSON.stringify(value ?? null).replace(MARKED_NUMBER, "$1");
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}… (${text.length} characters)` : text;
}
