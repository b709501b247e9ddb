import { open, rename } from "node:fs/promises";
import { dirname } from "node:path";

export const DRAFT_SUFFIX = ".draft";

/** Makes a file's contents, or a directory's entries, durable. */
export async function sync(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** After any crash, the file holds either what it held or all of `contents`. */
export async function writeDurably(path: string, contents: string | Uint8Array): Promise<void> {
  const draft = await open(path + DRAFT_SUFFIX, "w", 0o600);
  try {
    await draft.writeFile(contents);
    await draft.sync();
  } finally {
    await draft.close();
  }
  await rename(path + DRAFT_SUFFIX, path);
  await sync(dirname(path));
}
