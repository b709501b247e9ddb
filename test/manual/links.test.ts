import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./compile.ts";
import { PAGES, read } from "./pages.ts";

const withoutBlocks = (page: string) => read(page).replaceAll(/^ *```[^]*?^ *```/gm, "");

/** As GitHub makes them from headings. */
const anchorsOf = (page: string) =>
  Array.from(withoutBlocks(page).matchAll(/^#+ (.+)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );

const links = PAGES.flatMap((page) =>
  Array.from(withoutBlocks(page).matchAll(/\]\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\)/g), ([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  })),
);

test("every relative link in the manual leads to a file, and to a heading if it names one", () => {
  expect(links.length).toBeGreaterThan(100);
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  const linked = new Set(links.filter(({ page }) => page === "README.md").map(({ target }) => target));
  expect(PAGES.filter((page) => page.startsWith("docs/") && !linked.has(page))).toEqual([]);
});
