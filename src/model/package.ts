import { createRequire } from "node:module";
import { dirname } from "node:path";

const require = createRequire(import.meta.url);
const manifest: { version: string } = require("tailrace/package.json");

export const VERSION = manifest.version;

/** The same whether this runs from `dist/` or from the source. */
export const PACKAGE_ROOT = dirname(require.resolve("tailrace/package.json"));
