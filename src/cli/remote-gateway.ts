import { z } from "zod";
import { errorSchema } from "../model/messages.ts";
import type { State } from "../model/messages.ts";
import { haltRecordSchema, statusSchema } from "../model/status.ts";
import type { HaltRecord, Status } from "../model/status.ts";
import type { ResumeRequest } from "../supervisor/gap-permit.ts";
import { CommandError, Exit } from "./exit-codes.ts";
import type { remoteSchema } from "./options.ts";

const TIMEOUT_MS = 10_000;

const haltSchema = z.union([haltRecordSchema, z.object({ halted: z.literal(false) }).transform(() => undefined)]);

export const EXIT_BY_STATE: Record<State, number> = {
  streaming: Exit.OK,
  starting: Exit.NOT_READY,
  stalled: Exit.NOT_READY,
  reconnecting: Exit.NOT_READY,
  halted: Exit.HALTED,
};

/** A running gateway, as the commands see it. Every failure is a `CommandError`. */
export class RemoteGateway {
  readonly #url: string;
  readonly #token: string | undefined;

  constructor({ url, port, token, adminToken }: z.output<typeof remoteSchema>) {
    this.#url = url ?? `http://127.0.0.1:${port}`;
    this.#token = adminToken[0] ?? token[0];
  }

  async state(): Promise<Status & { halt?: HaltRecord }> {
    const status = await this.#request("/v1/status", statusSchema.loose());
    return { ...status, halt: status.state === "halted" ? await this.#request("/halt", haltSchema) : undefined };
  }

  /** Says whether there was a halt to clear. */
  async resume(how: ResumeRequest): Promise<boolean> {
    const init = { method: "POST", body: JSON.stringify(how) };
    return (await this.#request("/halt/resume", z.object({ resumed: z.boolean() }), init)).resumed;
  }

  async #request<T>(path: string, schema: z.ZodType<T>, init: RequestInit = {}): Promise<T> {
    const headers = this.#token === undefined ? undefined : { authorization: `Bearer ${this.#token}` };
    const response = await fetch(this.#url + path, { ...init, headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
      (error: Error) => {
        // The error's own message may quote the token.
        const { code = error.name }: { code?: string } = Object(error.cause);
        throw this.#unreachable(`Nothing answers (${code})`);
      },
    );
    const body: unknown = await response.json().catch(() => undefined);
    const answer = schema.safeParse(body);
    if (response.ok && answer.success) return answer.data;
    const { data: refusal } = errorSchema.safeParse(body);
    if (refusal?.code === "halt_changed") throw new CommandError(refusal.code, refusal.message, Exit.HALTED);
    if (refusal === undefined || ![401, 403].includes(response.status)) {
      throw this.#unreachable(`No gateway answers (HTTP ${response.status})`);
    }
    const message = headers ? refusal.message : "The gateway needs a token: give --token or --admin-token.";
    throw new CommandError(refusal.code, message, Exit.REFUSED);
  }

  #unreachable(problem: string): CommandError {
    return new CommandError(
      "unreachable",
      `${problem} at ${this.#url}. Name the gateway with --url.`,
      Exit.UNREACHABLE,
    );
  }
}
