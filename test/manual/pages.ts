import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./compile.ts";

export const read = (path: string) => readFileSync(join(ROOT, path), "utf8");

export const filesIn = (folder: string, pattern: RegExp) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" })
    .filter((name) => pattern.test(name))
    .map((name) => `${folder}/${name}`);

/** Every page of the manual, from the root of the repository. */
export const PAGES = ["README.md", "CHANGELOG.md", ...filesIn("docs", /\.md$/), ...filesIn("examples", /\.md$/)];
