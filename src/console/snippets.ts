import { storedToken } from "./api.ts";
import { fill, part } from "./dom.ts";

/** Feed parameters, as they were typed. */
export type Filter = Readonly<Record<string, string>>;

const gatewayUrl = new URL(".", location.href).href.replace(/\/$/, "");

const shellWord = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;

function curl(filter: Filter): string {
  return [
    "curl --no-buffer --get",
    ...(storedToken() ? ['-H "Authorization: Bearer $TAILRACE_TOKEN"'] : []),
    ...Object.entries(filter).map(([name, value]) => `--data-urlencode ${shellWord(`${name}=${value}`)}`),
    shellWord(`${gatewayUrl}/v1/sse`),
  ].join(" \\\n  ");
}

function javascript(filter: Filter): string {
  const options = Object.entries({ url: gatewayUrl, ...filter }).map(
    ([name, value]) => `${name}: ${literal(name, value)}`,
  );
  if (storedToken()) options.push("token: process.env.TAILRACE_TOKEN");
  return `import { subscribe } from "tailrace/client";

const feed = subscribe({
  ${options.join(",\n  ")},
});
for await (const message of feed) {
  console.log(message);
}`;
}

/** `where` reads best as an object, but only JSON may be pasted into code. */
function literal(name: string, value: string): string {
  try {
    return JSON.stringify(name === "where" ? JSON.parse(value) : value);
  } catch {
    return JSON.stringify(value);
  }
}

let current: Filter = {};

export function showSnippet(filter = current): void {
  current = filter;
  const language = part("language").querySelector<HTMLInputElement>(":checked")?.value;
  fill("snippet", language === "curl" ? curl(filter) : javascript(filter));
  fill("copy", "Copy");
}

export function offerSnippets(): void {
  part("language").addEventListener("change", () => showSnippet());
  part("copy").addEventListener("click", () => void copy());
}

async function copy(): Promise<void> {
  try {
    await navigator.clipboard.writeText(part("snippet").textContent);
    fill("copy", "Copied");
  } catch {
    // Over plain HTTP a page has no clipboard.
    getSelection()?.selectAllChildren(part("snippet"));
    fill("copy", "Selected");
  }
}
