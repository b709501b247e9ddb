import { X509Certificate } from "node:crypto";
import { checkServerIdentity, rootCertificates } from "node:tls";
import type { ConnectionOptions } from "node:tls";
import { ConfigError } from "../model/errors.ts";
import { readSetting } from "../server/config/source-address.ts";

type Fetch = (url: URL | string, init: RequestInit) => Promise<Response>;

export interface GatewayAddress {
  readonly url: string;
  readonly fetch: Fetch;
}

/** Where a command finds the gateway. With a certificate, that is over TLS unless `url` says otherwise. */
export function gatewayAddress(options: { url?: string; port: number; tlsCert?: string }): GatewayAddress {
  const { port, tlsCert, url = `127.0.0.1:${port}` } = options;
  if (tlsCert === undefined) return { url: baseUrl(url, "http"), fetch };
  return { url: baseUrl(url, "https"), fetch: fetchWith(trusting(readSetting("--tls-cert", tlsCert))) };
}

export const withScheme = (url: string, scheme: string): string => (url.includes("://") ? url : `${scheme}://${url}`);

/** A path is kept, for a gateway behind a proxy. */
export function baseUrl(text: string, scheme: string): string {
  const { origin, pathname } = new URL(withScheme(text, scheme));
  return origin + pathname.replace(/\/+$/, "");
}

/** A gateway that shows the very certificate in the file is known by that, under any name, such as 127.0.0.1. */
function trusting(pem: string): ConnectionOptions {
  const { raw } = parseCertificate(pem);
  return {
    ca: [...rootCertificates, pem],
    allowPartialTrustChain: true,
    checkServerIdentity: (host, peer) => (peer.raw.equals(raw) ? undefined : checkServerIdentity(host, peer)),
  };
}

function parseCertificate(pem: string): X509Certificate {
  try {
    return new X509Certificate(pem);
  } catch {
    throw new ConfigError("invalid_config", "--tls-cert is not a certificate in PEM form.");
  }
}

/** Node's own `fetch` takes no TLS options. */
function fetchWith(connect: ConnectionOptions): Fetch {
  const loading = import("undici").then(({ Agent, fetch }) => ({ send: fetch, dispatcher: new Agent({ connect }) }));
  return async (url, init) => {
    const { send, dispatcher } = await loading;
    return Object(await send(url, { ...Object(init), dispatcher }));
  };
}
