import { existsSync } from "node:fs";
import { realpath, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { ConfigError } from "../../model/errors.ts";
import { runProgram } from "./run-program.ts";

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "tailrace");

const DEFAULT_VERSION = "8.4.2";
const HOW_TO_INSTALL = `No MySQL 8 or later was found (MariaDB will not do), nor micromamba, mamba or conda to fetch one with.
Install one, or name yours in MYSQLD:
  Linux:  "\${SHELL}" <(curl -L micro.mamba.pm/install.sh)
  macOS:  brew install mysql@8.4 && brew link --force mysql@8.4`;

/**
 * The `mysqld` in MYSQLD, else one on PATH, else conda-forge's, fetched into the cache.
 * MYSQL_VERSION asks for exactly that version of conda-forge's.
 */
export async function findMysqld(
  onInstall: (notice: string) => void = () => {},
  signal?: AbortSignal,
): Promise<string> {
  const { MYSQLD: named, MYSQL_VERSION: version } = process.env;
  if (named) {
    if (await isModernMysql(named)) return realpath(onPath(named)[0] ?? named);
    throw new ConfigError("mysqld_not_found", `MYSQLD names ${named}, which does not run as MySQL 8 or later.`);
  }
  for (const candidate of version ? [] : onPath("mysqld")) {
    if (await isModernMysql(candidate)) return realpath(candidate);
  }
  return fromCondaForge(version || DEFAULT_VERSION, onInstall, signal);
}

function onPath(program: string): string[] {
  const directories = (process.env.PATH ?? "").split(delimiter);
  return directories.map((directory) => join(directory, program)).filter((path) => existsSync(path));
}

async function isModernMysql(mysqld: string): Promise<boolean> {
  const stdout = await runProgram(mysqld, ["--version"]).catch(() => "");
  return Number(/Ver (\d+)\./.exec(stdout)?.[1]) >= 8 && !/mariadb/i.test(stdout);
}

async function fromCondaForge(
  version: string,
  onInstall: (notice: string) => void,
  signal?: AbortSignal,
): Promise<string> {
  const prefix = join(CACHE, `mysql-${version}`);
  const installed = join(prefix, ".installed");
  if (!existsSync(installed)) {
    const [installer] = ["micromamba", "mamba", "conda"].flatMap(onPath);
    if (installer === undefined) throw new ConfigError("mysqld_not_found", HOW_TO_INSTALL);
    onInstall(`Fetching MySQL ${version} from conda-forge into ${prefix}, this once.`);
    await rm(prefix, { recursive: true, force: true });
    const packages = [`mysql-server=${version}`, `mysql-client=${version}`];
    const create = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", ...packages];
    await runProgram(installer, create, signal).catch(async (error: unknown) => {
      await rm(prefix, { recursive: true, force: true });
      throw new ConfigError(
        "mysqld_not_found",
        `MySQL could not be fetched. Name your own in MYSQLD. ${String(error)}`,
      );
    });
    await writeFile(installed, "");
  }
  return join(prefix, "bin", "mysqld");
}
