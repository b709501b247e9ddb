import type { ErrorMessage } from "../model/messages.ts";

declare global {
  interface JSON {
    rawJSON?(text: string): unknown;
  }
}

const TOKEN_KEY = "tailrace-token";
const TIMEOUT_MS = 10_000;

export const storedToken = (): string | null => sessionStorage.getItem(TOKEN_KEY);
export const storeToken = (token: string): void => sessionStorage.setItem(TOKEN_KEY, token);
export const forgetToken = (): void => sessionStorage.removeItem(TOKEN_KEY);

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export type Answer<T> =
  | { readonly body: T; readonly length: number; readonly error?: undefined }
  | { readonly error: ErrorMessage };

export const lacksAccess = ({ code }: ErrorMessage): boolean =>
  ["unauthorized", "token_expired", "forbidden"].includes(code);

interface Call extends RequestInit {
  readonly token?: string | null;
  /** The answer holds rows, whose numbers must be shown as they were sent. */
  readonly exact?: boolean;
}

/** Asks the gateway that served the page. No answer at all is the error `unreachable`. */
export async function call<T>(path: string, { token = storedToken(), exact, ...init }: Call = {}): Promise<Answer<T>> {
  if (token && !/^[ -\xff]+$/.test(token)) return failure("unauthorized", "No token has such characters.");
  try {
    const response = await fetch(path, {
      ...init,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(init.signal ? [init.signal] : [])]),
    });
    const text = await response.text();
    const body = JSON.parse(text, exact ? keepDigits : undefined);
    if (response.ok) return { body, length: text.length };
    return body.type === "error" ? { error: body } : UNREACHABLE;
  } catch {
    return UNREACHABLE;
  }
}

const failure = (code: string, message: string): Answer<never> => ({
  error: { type: "error", code, message, retryable: code === "unreachable" },
});

const UNREACHABLE = failure("unreachable", "The gateway does not answer.");

/** A JSON column may hold more digits than a double does. */
function keepDigits(_key: string, value: unknown, { source }: { source?: string } = {}): unknown {
  return typeof value === "number" && source && source !== String(value) ? (JSON.rawJSON?.(source) ?? value) : value;
}
