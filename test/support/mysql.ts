import { startAwkwardSource } from "./awkward-source.ts";
import { startServer } from "./server.ts";

export type Mysql = Awaited<ReturnType<typeof startServer>>;

/** A real source, with a root session to write through. */
export const startMysql = (flags: string[] = []): Promise<Mysql> =>
  process.env.AWKWARD_SOURCE ? startAwkwardSource(flags) : startServer(flags);
