import type { NatsAddress } from "../../cluster/address.ts";
import { ConfigError } from "../../model/errors.ts";
import { flagOf } from "./schema.ts";
import type { Settings } from "./schema.ts";
import { readSetting } from "./source-address.ts";

const DEFAULT_PORT = 4222;

/** No message here quotes the URL, which may hold a password or a token. */
export function natsAddress(settings: Settings, key: "publishUrl" | "followUrl"): NatsAddress {
  const invalid = (problem: string): ConfigError =>
    new ConfigError(
      "invalid_config",
      `${flagOf(key)} ${problem} It looks like nats://user:password@host:4222, or tls://…, with commas between servers. A password with any of / ? # % , must be percent-encoded, or go in TAILRACE_NATS_PASSWORD.`,
    );
  const parse = (text: string): URL => {
    const url = URL.parse(text.includes("://") ? text : `nats://${text}`);
    const isBare = url !== null && url.hostname !== "" && /^\/?$/.test(url.pathname + url.search + url.hash);
    if (!isBare || !["nats:", "tls:"].includes(url.protocol)) throw invalid("is not a NATS URL.");
    return url;
  };
  const decode = (text = ""): string => {
    try {
      return decodeURIComponent(text);
    } catch {
      throw invalid("has a % that starts no escape.");
    }
  };
  const file = (name: "natsCreds" | "natsCa" | "natsCert" | "natsKey"): string | undefined =>
    settings[name] && readSetting(flagOf(name), settings[name]);

  const urls = settings[key]?.match(/[^\s,]+/g)?.map(parse);
  if (urls === undefined) throw invalid("names no server.");
  const named = urls.find(({ username }) => username !== "");
  const [user, pass] = [decode(named?.username), settings.natsPassword ?? decode(named?.password)];
  const tls = { ca: file("natsCa"), cert: file("natsCert"), key: file("natsKey") };
  if ((tls.cert === undefined) !== (tls.key === undefined)) {
    throw new ConfigError("invalid_config", "--nats-cert and --nats-key go together.");
  }
  const creds = file("natsCreds");
  const seed = creds?.match(/^\s*(SU[A-Z2-7]{56})\s*$/m)?.[1];
  if (creds !== undefined && seed === undefined) {
    throw new ConfigError("invalid_config", "--nats-creds holds no user's NKey seed, which is a line that starts SU.");
  }
  return {
    servers: urls.map(({ hostname, port }) => `${hostname}:${port || DEFAULT_PORT}`),
    stream: settings.natsStream,
    login: user && pass ? { user, pass } : { token: user || pass || undefined },
    nkey: seed === undefined ? undefined : { seed, jwt: creds?.match(/^\s*(eyJ\S+)/m)?.[1] },
    tls: (tls.ca ?? tls.cert) || urls.some(({ protocol }) => protocol === "tls:") ? tls : undefined,
  };
}
