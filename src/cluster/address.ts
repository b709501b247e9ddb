/** How to reach NATS, and the stream there. */
export interface NatsAddress {
  /** Each is `host:port`, and holds no secret. */
  readonly servers: string[];
  readonly stream: string;
  readonly login: { user?: string; pass?: string; token?: string };
  /** A .creds file has the JWT too. */
  readonly nkey: { seed: string; jwt: string | undefined } | undefined;
  /** If set, TLS is required. Otherwise it is used where the server offers it. */
  readonly tls: { ca?: string; cert?: string; key?: string } | undefined;
}
