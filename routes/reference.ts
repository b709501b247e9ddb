import { ERRORS, Refusal } from "../src/model/errors.ts";
import type { ErrorCode } from "../src/model/errors.ts";

/** What the reference says of a route beyond its schema. Each example works on `tailrace demo`. */
interface Notes {
  readonly parameters?: Readonly<Record<string, unknown>>;
  readonly body?: object;
  /** Its refusals, beside those that any route may give. */
  readonly errors?: readonly ErrorCode[];
}

export interface Operation {
  parameters?: { name: string; example?: unknown; content?: Record<string, { example?: unknown }> }[];
  requestBody?: { content: Record<string, { example?: unknown }> };
  responses: Record<string, { description: string; content?: Record<string, { example?: unknown }> }>;
}

const ANY_ROUTE: readonly ErrorCode[] = ["invalid_request", "unauthorized", "forbidden", "internal", "unavailable"];
const SEEKING: readonly ErrorCode[] = [
  "checkpoint_invalid",
  "checkpoint_expired",
  "checkpoint_unknown",
  "checkpoint_ahead",
];
const READING: readonly ErrorCode[] = [
  ...SEEKING,
  "token_expired",
  "not_found",
  "snapshot_invalidated",
  "data_gap",
  "too_many_subscribers",
  "log_corrupt",
];

const filter = { tables: ["shop.orders"], where: { tenant: [1, 2], total: { $gte: 5 } } };
/** The demo has the first. The second is made by one example and deleted by the next. */
const [existing, passing] = [{ name: "demo" }, { name: "reports" }];
/** src/console/example-values.ts fills in the values that are in brackets. */
const letter = { ...existing, id: "(the id of a dead letter)" };
const lease = "(the lease of a page from GET /v1/changes?consumer=demo)";

const NOTES: Partial<Record<string, Notes>> = {
  "get /v1/ws": { parameters: filter, errors: READING },
  "get /v1/sse": { parameters: filter, errors: READING },
  "get /v1/changes": {
    parameters: { ...filter, from: "earliest", limit: 10 },
    errors: [...READING, "consumer_busy", "consumer_stopped"],
  },
  "get /v1/tables": { errors: ["token_expired"] },
  "post /v1/barrier": { errors: ["token_expired"] },
  "get /v1/consumers/{name}": { parameters: existing, errors: ["not_found"] },
  "put /v1/consumers/{name}": {
    parameters: passing,
    body: { from: "snapshot", tables: ["shop.products"] },
    errors: [...SEEKING, "request_too_large"],
  },
  "delete /v1/consumers/{name}": { parameters: passing, errors: ["not_found"] },
  "post /v1/consumers/{name}/ack": {
    parameters: existing,
    body: { lease, checkpoint: "(that page's checkpoint)" },
    errors: ["checkpoint_invalid", "token_expired", "not_found", "lease_lost"],
  },
  "post /v1/consumers/{name}/nack": {
    parameters: existing,
    body: { lease, error: "The search service is down." },
    errors: ["token_expired", "not_found", "lease_lost"],
  },
  "post /v1/consumers/{name}/seek": {
    parameters: existing,
    body: { from: "earliest" },
    errors: [...SEEKING, "not_found"],
  },
  "get /v1/consumers/{name}/dead-letters": { parameters: existing, errors: ["not_found"] },
  "post /v1/consumers/{name}/dead-letters/{id}/retry": { parameters: letter, errors: ["not_found"] },
  "delete /v1/consumers/{name}/dead-letters/{id}": { parameters: letter, errors: ["not_found"] },
  "post /halt/resume": { body: { acceptGap: false }, errors: ["halt_changed"] },
  "get /v1/checkpoints/{checkpoint}": {
    parameters: { checkpoint: "(the checkpoint of any message)" },
    errors: SEEKING,
  },
};

/** Gives an operation its examples, and lists its refusals. */
export function annotate(route: string, { parameters = [], requestBody, responses }: Operation): void {
  const { parameters: examples = {}, body, errors = [] } = NOTES[route] ?? {};
  for (const parameter of parameters)
    (parameter.content?.["application/json"] ?? parameter).example = examples[parameter.name];
  for (const media of Object.values(requestBody?.content ?? {})) media.example = body;
  for (const [range, response] of Object.entries(responses)) {
    if (!range.endsWith("XX")) continue;
    const codes = [...ANY_ROUTE, ...errors]
      .filter((code) => String(ERRORS[code].status)[0] === range[0])
      .toSorted((a, b) => ERRORS[a].status - ERRORS[b].status);
    response.description = codes.map(describeError).join("\n");
    for (const media of Object.values(response.content ?? {})) media.example = new Refusal(codes[0]!).toMessage();
  }
}

function describeError(code: ErrorCode): string {
  const { status, meaning, retryable } = ERRORS[code];
  return `- ${status} \`${code}\`: ${meaning}${retryable ? " Try again later." : ""}`;
}
