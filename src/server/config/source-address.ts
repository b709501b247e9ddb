import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { ConfigError } from "../../model/errors.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import { isLoopback } from "../access/loopback.ts";
import type { Settings } from "./schema.ts";

const DEFAULT_PORT = 3306;

/** No message here quotes the URL, which may hold the password. */
const invalid = (problem: string): ConfigError =>
  new ConfigError(
    "invalid_config",
    `--mysql-url ${problem} It looks like mysql://user:password@host:3306. A password with any of / ? # % must be percent-encoded, or go in TAILRACE_MYSQL_PASSWORD.`,
  );

export function sourceAddress({
  mysqlUrl,
  mysqlPassword,
  mysqlPasswordFile,
  mysqlTls,
  mysqlCa,
}: Settings): SourceAddress {
  if (mysqlUrl === undefined) throw invalid("is required, unless --follow-url makes this an edge.");
  const url = URL.parse(mysqlUrl.trim());
  if (url?.protocol !== "mysql:" || url.hostname === "" || /@/.test(url.pathname) || url.hash !== "")
    throw invalid("is not a MySQL URL.");
  if (url.username === "") throw invalid("names no user.");
  if (url.search !== "") throw invalid("takes no parameters: TLS is set with --mysql-tls and --mysql-ca.");
  if (mysqlPasswordFile !== undefined) readSetting("--mysql-password-file", mysqlPasswordFile);
  return {
    host: url.hostname.replace(/^\[(.*)\]$/, "$1"),
    port: Number(url.port || DEFAULT_PORT),
    user: decode(url.username),
    password: mysqlPassword ?? decode(url.password),
    passwordFile: mysqlPasswordFile && resolve(mysqlPasswordFile),
    tls: mysqlTls ?? (isLoopback(url.hostname) && mysqlCa === undefined ? "off" : "verify"),
    ca: mysqlCa && readSetting("--mysql-ca", mysqlCa),
  };
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid("has a % that starts no escape.");
  }
}

export function readSetting(flag: string, path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    throw new ConfigError("invalid_config", `${flag} cannot be read: ${String(error)}`);
  }
}
