import type { ErrorMessage } from "../model/messages.ts";

const TOKEN_KEY = "tailrace-token";
const TIMEOUT_MS = 10_000;

export const storedToken = (): string | null => sessionStorage.getItem(TOKEN_KEY);
export const storeToken = (token: string): void => sessionStorage.setItem(TOKEN_KEY, token);
export const forgetToken = (): void => sessionStorage.removeItem(TOKEN_KEY);

/** A token may be pasted with the word that precedes it in a header. */
export const typedToken = (text: string): string => text.trim().replace(/^bearer\s+/i, "");

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export type Answer<T> = { readonly body: T; readonly error?: undefined } | { readonly error: ErrorMessage };

export const lacksAccess = ({ code }: ErrorMessage): boolean =>
  ["unauthorized", "token_expired", "forbidden"].includes(code);

export interface Call extends RequestInit {
  readonly token?: string | null;
  readonly query?: Readonly<Record<string, string>>;
}

/** Asks the gateway that served the page, and gives its answer unparsed. No answer at all is the error `unreachable`. */
export async function callForText(
  path: string,
  { token = storedToken(), query, ...init }: Call = {},
): Promise<Answer<string>> {
  if (token && !/^[ -\xff]+$/.test(token)) return failure("unauthorized", "No token has such characters.");
  try {
    const response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, {
      ...init,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(init.signal ? [init.signal] : [])]),
    });
    const text = await response.text();
    // What is not JSON comes from a proxy, or from a page that stands in for the gateway.
    if (response.ok) return response.headers.get("content-type")?.includes("html") ? UNREACHABLE : { body: text };
    const error = JSON.parse(text);
    return error.type === "error" ? { error } : UNREACHABLE;
  } catch {
    return UNREACHABLE;
  }
}

export async function call<T>(path: string, options?: Call): Promise<Answer<T>> {
  const answer = await callForText(path, options);
  return answer.error ? answer : { body: JSON.parse(answer.body || "null") };
}

const failure = (code: string, message: string): Answer<never> => ({
  error: { type: "error", code, message, retryable: code === "unreachable" },
});

const UNREACHABLE = failure("unreachable", "The gateway does not answer.");
