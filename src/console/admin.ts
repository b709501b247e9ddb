import type { Visit } from "../model/console-lines.ts";
import { call, lacksAccess, typedToken } from "./api.ts";
import type { Call } from "./api.ts";
import { element } from "./dom.ts";

/** The part of a dialog that asks for the admin token, if one is needed, and says why an action was refused. */
export class AdminActions {
  readonly #input = element("input", { type: "password", autocomplete: "off" });
  readonly #label = element("label", { hidden: true }, "Admin token", this.#input);
  readonly #problem = element("p", { className: "problem", role: "alert" });
  readonly #withoutAdmin: string;

  /** @param withoutAdmin What to say on a gateway that has no admin token. */
  constructor(place: HTMLElement, withoutAdmin: string) {
    this.#withoutAdmin = withoutAdmin;
    place.append(this.#label, this.#problem);
    place.closest("dialog")?.addEventListener("close", () => (this.#input.value = ""));
  }

  /** Call before the dialog opens. Says whether anyone can act on this gateway. */
  async prepare(): Promise<boolean> {
    const visit = await call<Visit>("console/visit");
    const admin = visit.error ? "needs_token" : visit.body.admin;
    this.#label.hidden = admin !== "needs_token";
    this.complain(admin === "not_configured" ? this.#withoutAdmin : "");
    return admin !== "not_configured";
  }

  complain(message: string): void {
    this.#problem.textContent = message;
  }

  /** Says whether it was done. */
  async perform(path: string, options: Call): Promise<boolean> {
    const token = typedToken(this.#input.value) || undefined;
    this.complain("");
    const { error } = await call(path, { ...options, token });
    if (error === undefined) return true;
    if (lacksAccess(error)) {
      this.complain(token ? "That is not the admin token." : "This needs the admin token.");
      this.#label.hidden = false;
      this.#input.focus();
      this.#input.select();
    } else {
      this.complain(error.message);
    }
    return false;
  }
}
