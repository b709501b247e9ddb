export const TLS_MODES = ["verify", "verify-ca", "unverified", "off"] as const;

/** How to reach the source. Plain data, so that it can cross to another thread. */
export interface SourceAddress {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password?: string;
  /** Read at each connect, so that a rotated password needs no restart. */
  readonly passwordFile?: string;
  readonly tls: (typeof TLS_MODES)[number];
  /** PEM text. */
  readonly ca?: string;
}
