import { z } from "zod";
import { errorSchema } from "../model/messages.ts";
import type { State } from "../model/messages.ts";
import { resumeChoicesSchema } from "../model/resume-choices.ts";
import { haltRecordSchema, statusSchema } from "../model/status.ts";
import type { Status } from "../model/status.ts";
import type { ResumeRequest } from "../supervisor/gap-permit.ts";
import { CommandError, Exit } from "./exit-codes.ts";
import { gatewayAddress } from "./gateway-address.ts";
import type { GatewayAddress } from "./gateway-address.ts";
import type { remoteSchema } from "./options.ts";

const TIMEOUT_MS = 10_000;

const haltSchema = z.union([
  haltRecordSchema.extend(resumeChoicesSchema.shape),
  z.object({ halted: z.literal(false) }).transform(() => undefined),
]);

export const EXIT_BY_STATE: Record<State, number> = {
  streaming: Exit.OK,
  starting: Exit.NOT_READY,
  stalled: Exit.NOT_READY,
  reconnecting: Exit.NOT_READY,
  halted: Exit.HALTED,
};

/** A running gateway, as the commands see it. Every failure is a `CommandError`. */
export class RemoteGateway {
  readonly #address: GatewayAddress;
  readonly #token: string | undefined;

  constructor({ token, adminToken, ...place }: z.output<typeof remoteSchema>) {
    this.#address = gatewayAddress(place);
    this.#token = adminToken[0] ?? token[0];
  }

  async state(): Promise<Status & { halt: z.output<typeof haltSchema> }> {
    const { body: status } = await this.call("GET", "/v1/status", statusSchema.loose());
    return {
      ...status,
      halt: status.state === "halted" ? (await this.call("GET", "/halt", haltSchema)).body : undefined,
    };
  }

  /** Says whether there was a halt to clear. */
  async resume(how: ResumeRequest): Promise<boolean> {
    return (await this.call("POST", "/halt/resume", z.object({ resumed: z.boolean() }), how)).body.resumed;
  }

  async call<T>(method: string, path: string, schema: z.ZodType<T>, json?: object): Promise<{ body: T; text: string }> {
    const init = { method, body: json && JSON.stringify(json) };
    const headers = this.#token === undefined ? undefined : { authorization: `Bearer ${this.#token}` };
    const { url, fetch } = this.#address;
    const response = await fetch(url + path, { ...init, headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
      (error: Error) => {
        // The error's own message may quote the token.
        const { code = error.name }: { code?: string } = Object(error.cause);
        const isDistrusted = /CERT|SIGNATURE/.test(code);
        throw this.#unreachable(`${isDistrusted ? "The certificate is not trusted" : "Nothing answers"} (${code})`);
      },
    );
    const text = await response
      .clone()
      .text()
      .catch(() => "");
    const body: unknown = await response.json().catch(() => undefined);
    const answer = schema.safeParse(body);
    if (response.ok && answer.success) return { body: answer.data, text };
    const { data: refusal } = errorSchema.safeParse(body);
    if (refusal?.code === "halt_changed") throw new CommandError(refusal.code, refusal.message, Exit.HALTED);
    // A gateway answers so when --url has a path that leads past its routes.
    if (refusal === undefined || (response.status === 404 && !path.startsWith("/v1/consumers/"))) {
      throw this.#unreachable(`No gateway answers (HTTP ${response.status})`);
    }
    const lacksToken = !headers && [401, 403].includes(response.status);
    const message = lacksToken ? "The gateway needs a token: give --token or --admin-token." : refusal.message;
    throw new CommandError(refusal.code, message, refusal.retryable ? Exit.UNREACHABLE : Exit.REFUSED);
  }

  #unreachable(problem: string): CommandError {
    return new CommandError(
      "unreachable",
      `${problem} at ${this.#address.url}. Name the gateway with --url and, if it serves TLS, its certificate with --tls-cert.`,
      Exit.UNREACHABLE,
    );
  }
}
