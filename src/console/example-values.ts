/*
 * Some examples in the API reference need a value from an earlier answer, and describe it in brackets. This fetches those
 * values. It pulls from no consumer but the demo's, since acknowledging or discarding for a real one would lose changes.
 */

/** A request as Swagger UI describes it. */
export interface Draft {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly body?: string;
}

interface Page {
  readonly lease?: string;
  readonly checkpoint?: string;
}

const DEMO = "consumers/demo";
const IN_PATH = /(?:\(|%28)[^/]*(?:\)|%29)/;
const IN_BODY = /("(lease|checkpoint)":\s*)"\([^"]*\)"/g;

/** The page that the reader last pulled. While they hold its lease, no other can be pulled. */
let heldPage: Page | undefined;

export function noteAnswer(url: URL, text: string): void {
  if (url.pathname.endsWith("/v1/changes") && url.searchParams.get("consumer") === "demo") heldPage = JSON.parse(text);
}

/** Where a value cannot be had, its description stays, and the gateway's answer to that says what is wrong. */
export async function withExampleValues(draft: Draft): Promise<Draft> {
  const [, base, route = ""] = /^(.*\/v1\/)(.*)/.exec(draft.url) ?? [];
  async function ask<T>(path: string, body?: object): Promise<Partial<T>> {
    const init = body && { method: "POST", body: JSON.stringify(body) };
    return (await fetch(base + path, { ...init, headers: draft.headers })).json();
  }
  async function takePage(): Promise<Page> {
    const page = heldPage?.lease ? heldPage : await ask<Page>("changes?consumer=demo&limit=1&waitMs=5000");
    heldPage = undefined;
    return page;
  }
  const oldestLetter = async (): Promise<string | undefined> =>
    (await ask<{ deadLetters: { id: string }[] }>(`${DEMO}/dead-letters?limit=1`)).deadLetters?.[0]?.id;
  /** The demo's consumer sets a transaction aside at its first failure. */
  async function newLetter(): Promise<string | undefined> {
    await ask(`${DEMO}/nack`, { lease: (await takePage()).lease, error: "Failed on purpose, for an example." });
    return oldestLetter();
  }
  const withInPath = (value: string | undefined): Draft =>
    value ? { ...draft, url: base + route.replace(IN_PATH, value) } : draft;

  if (route.startsWith(`${DEMO}/`) && draft.body?.match(IN_BODY)) {
    const page = await takePage();
    const fill = (member: string, start: string, name: keyof Page): string =>
      page.lease ? start + JSON.stringify(page[name]) : member;
    return { ...draft, body: draft.body.replaceAll(IN_BODY, fill) };
  }
  if (!IN_PATH.test(route)) return draft;
  if (route.startsWith(`${DEMO}/dead-letters/`)) return withInPath((await oldestLetter()) ?? (await newLetter()));
  return route.startsWith("checkpoints/") ? withInPath((await ask<Page>("status")).checkpoint) : draft;
}
