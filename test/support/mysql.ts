import { startAwkwardSource } from "./awkward-source.ts";
import { startServer } from "./server.ts";

export type Mysql = Awaited<ReturnType<typeof startServer>>;

export const IS_AWKWARD = Boolean(process.env.AWKWARD_SOURCE);

/** A real source, with a root session to write through. */
export const startMysql = (flags: string[] = []): Promise<Mysql> =>
  IS_AWKWARD ? startAwkwardSource(flags) : startServer(flags);
