import { X509Certificate, createPrivateKey } from "node:crypto";
import { unwatchFile, watchFile } from "node:fs";
import { Server, createSecureContext } from "node:tls";
import type { Logger } from "pino";
import { ConfigError } from "../../model/errors.ts";
import type { Settings } from "./schema.ts";
import { readSetting } from "./source-address.ts";

const WATCH_PERIOD_MS = 1000;

type TlsSettings = Pick<Settings, "tlsCert" | "tlsKey">;

export interface Certificate {
  readonly cert: string;
  readonly key: string;
}

/** The gateway's own certificate, if it has one. @throws ConfigError */
export function readCertificate({ tlsCert, tlsKey }: TlsSettings): Certificate | undefined {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined) {
    throw new ConfigError("invalid_config", "--tls-cert and --tls-key go together.");
  }
  const [cert, key] = [readSetting("--tls-cert", tlsCert), readSetting("--tls-key", tlsKey)];
  assertUsable({ cert }, "--tls-cert is not a certificate in PEM form.");
  assertUsable({ key }, "--tls-key is not a private key in PEM form, or it has a passphrase.");
  if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) {
    throw new ConfigError("invalid_config", "--tls-key is not the key of the first certificate in --tls-cert.");
  }
  return { cert, key };
}

function assertUsable(part: Partial<Certificate>, problem: string): void {
  try {
    if (Object.values(part).includes("")) throw new RangeError();
    createSecureContext(part);
  } catch {
    throw new ConfigError("invalid_config", problem);
  }
}

/** Gives new connections a renewed certificate, once both files hold it. */
export function followRenewals(server: unknown, settings: TlsSettings, logger: Logger): void {
  if (!(server instanceof Server)) return;
  const renew = (): void => {
    try {
      server.setSecureContext(readCertificate(settings)!);
      logger.info("The certificate has been renewed.");
    } catch (error) {
      logger.warn(`The old certificate stays in use: ${Object(error).message}`);
    }
  };
  for (const path of [settings.tlsCert!, settings.tlsKey!]) {
    watchFile(path, { persistent: false, interval: WATCH_PERIOD_MS }, renew);
    server.once("close", () => unwatchFile(path, renew));
  }
}
