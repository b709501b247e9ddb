import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { start } from "../support/command.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const TSC = fileURLToPath(new URL("bin/tsc", import.meta.resolve("typescript/package.json")));

const compilerOptions = {
  strict: true,
  noEmit: true,
  module: "nodenext",
  moduleDetection: "force",
  target: "es2023",
  lib: ["es2023", "dom", "dom.iterable"],
  types: ["node"],
  jsx: "preserve",
  allowImportingTsExtensions: true,
  skipLibCheck: true,
};

/** Type-checks files as a user's strict project would, against the built package. Gives the compiler's complaints. */
export async function compile(files: Record<string, string>, alsoChecked: string[] = []) {
  // Within the package, so that its own name and its dependencies resolve.
  const project = mkdtempSync(join(ROOT, ".compiled-"));
  try {
    const config = { compilerOptions, files: [...Object.keys(files), ...alsoChecked.map((path) => join(ROOT, path))] };
    for (const [name, text] of Object.entries({ ...files, "tsconfig.json": JSON.stringify(config) })) {
      mkdirSync(dirname(join(project, name)), { recursive: true });
      writeFileSync(join(project, name), text);
    }
    const { code, stdout, stderr } = await start(process.execPath, [TSC, "--pretty", "false"], { cwd: project }).ended;
    return code === 0 ? "" : stdout + stderr || `tsc exited with ${code}`;
  } finally {
    rmSync(project, { recursive: true, force: true });
  }
}
