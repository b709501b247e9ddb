import type { Visit } from "../model/console-lines.ts";
import type { Status } from "../model/status.ts";
import { call, forgetToken, lacksAccess, sleep, storeToken, storedToken, typedToken } from "./api.ts";
import { showConsumers } from "./consumers.ts";
import { fill, onSubmit, part } from "./dom.ts";
import { FilterForm } from "./filter-form.ts";
import { showHalt } from "./halt.ts";
import type { StandingHalt } from "./halt.ts";
import { showStatus } from "./overview.ts";
import { offerCopying, showSnippet } from "./snippets.ts";
import { StateView, showLocked } from "./state.ts";
import { showCascades, watchTables } from "./tables.ts";
import { LiveTail } from "./tail.ts";

const REFRESH_MS = 1000;
/** Carries the reason for asking again across the reload that locks the page. */
const LOCKED_KEY = "tailrace-locked";

const signIn = part("sign-in", HTMLFormElement);
const state = new StateView();

/** Keeps the page current until the gateway asks for a token. */
async function watch(): Promise<void> {
  for (; ; await sleep(REFRESH_MS)) {
    const status = await call<Status>("v1/status");
    if (status.error === undefined) {
      if (part("console").hidden) await reveal();
      await show(status.body);
    } else if (!lacksAccess(status.error)) {
      state.showUnreachable();
    } else if (storedToken() === null && part("console").hidden) {
      return askForToken();
    } else {
      return lock(status.error.message);
    }
  }
}

async function show(status: Status): Promise<void> {
  state.show(status);
  showStatus(status);
  showConsumers(status.consumers);
  showCascades(status.cascades);
  if (status.state !== "halted") return showHalt(undefined);
  const halt = await call<StandingHalt & { halted: boolean }>("halt");
  if (halt.error === undefined) showHalt(halt.body.halted ? halt.body : undefined);
}

async function reveal(): Promise<void> {
  const visit = await call<Visit>("console/visit");
  if (visit.error === undefined) state.source = visit.body.source;
  part("console").hidden = false;
  part("sign-out").hidden = storedToken() === null;
  signIn.hidden = true;
  const tail = new LiveTail();
  const form = new FilterForm((filter) => {
    showSnippet(filter);
    tail.show(filter);
  });
  watchTables(form);
}

/** Loading the page afresh is the one sure way to be rid of all that it shows and all that it is waiting for. */
function lock(why: string): void {
  forgetToken();
  sessionStorage.setItem(LOCKED_KEY, why);
  part("console").hidden = true;
  location.reload();
}

function askForToken(): void {
  showLocked();
  fill("sign-in-problem", sessionStorage.getItem(LOCKED_KEY) ?? "");
  sessionStorage.removeItem(LOCKED_KEY);
  signIn.hidden = false;
  part("token").focus();
}

async function tryToken(token: string): Promise<void> {
  fill("sign-in-problem");
  const { error } = await call("console/visit", { token });
  if (signIn.hidden) return;
  if (error) {
    fill("sign-in-problem", error.message);
    return part("token", HTMLInputElement).select();
  }
  storeToken(token);
  signIn.reset();
  signIn.hidden = true;
  await watch();
}

onSubmit(signIn, (field) => void tryToken(typedToken(field("token"))));
part("sign-out").addEventListener("click", () => lock(""));
// Back may bring up a page that the browser kept whole, from before its token was forgotten.
addEventListener("pagehide", () => (document.body.hidden = true));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
part("language").addEventListener("change", () => showSnippet());
offerCopying();
void watch();
