import { storedToken } from "./api.ts";
import { fill, part } from "./dom.ts";
import type { Filter } from "./filter-form.ts";

const CONFIRMATION_MS = 3000;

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
  console.dir(message, { depth: null });
}`;
}

/** `where` reads best as an object, but only JSON may be pasted into code, and only a string keeps a long number exact. */
function literal(name: string, value: string): string {
  try {
    return JSON.stringify(name === "where" && !/[\d.]{16}/.test(value) ? JSON.parse(value) : value);
  } catch {
    return JSON.stringify(value);
  }
}

let current: Filter = {};

export function showSnippet(filter = current): void {
  current = filter;
  const language = part("language").querySelector<HTMLInputElement>(":checked")?.value;
  fill("snippet", language === "curl" ? curl(filter) : javascript(filter));
}

/** Each button with `data-copies` copies the text of the element that it names. */
export function offerCopying(): void {
  for (const button of document.querySelectorAll<HTMLElement>("[data-copies]")) {
    button.addEventListener("click", () => void copy(part(button.dataset.copies!), button));
  }
}

async function copy(source: HTMLElement, button: HTMLElement): Promise<void> {
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // Over plain HTTP a page has no clipboard.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), CONFIRMATION_MS);
}
