import { findMysqld } from "../../src/cli/demo/find-mysqld.ts";
import { installPrograms } from "./programs.ts";

/** Fetches what is missing before the test files race to. */
export async function setup() {
  await findMysqld(console.log);
  installPrograms();
}
