import { expect } from "vitest";
import { changesOf, until } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";

/** Pages until `upToDate`, a halt or a refusal, which comes as the last message. */
export async function follow(gateway: Gateway, parameters: any, onPage: (page: any) => unknown = () => {}) {
  const messages: any[] = [];
  const texts: string[] = [];
  let from: string = parameters.from ?? "snapshot";
  await until(async () => {
    const { status, body, text } = await gateway.page({ ...parameters, from });
    if (status !== 200) return messages.push(body);
    messages.push(...body.messages);
    texts.push(text);
    from = body.checkpoint;
    await onPage(body);
    return body.upToDate || messages.at(-1)?.type === "halted";
  }, "the snapshot to converge");
  return { messages, changes: changesOf(messages), last: messages.at(-1), checkpoint: from, text: texts.join("") };
}

/** The rows that applying the changes by key leaves. */
export function apply(changes: any[]) {
  const rows = new Map<string, any>();
  for (const { op, table, key, after } of changes) {
    if (op === "truncate") rows.clear();
    else if (op === "delete") rows.delete(JSON.stringify([table, key]));
    else if (after) rows.set(JSON.stringify([table, key]), after);
  }
  return [...rows.values()];
}

const sorted = (rows: unknown[]) => rows.map((row) => JSON.stringify(row)).toSorted();

export const expectSameRows = (actual: unknown[], expected: unknown[]) =>
  expect(sorted(actual)).toEqual(sorted(expected));
