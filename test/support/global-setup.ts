import { findMysqld } from "../../src/demo/find-mysqld.ts";

/** Fetches MySQL, if need be, before the test files race to. */
export async function setup() {
  await findMysqld(console.log);
}
