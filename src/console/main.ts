import type { ErrorMessage } from "../model/messages.ts";
import type { HaltRecord, Status } from "../model/status.ts";
import { call, forgetToken, lacksAccess, sleep, storeToken, storedToken } from "./api.ts";
import { fill, onSubmit, part } from "./dom.ts";
import { offerResume, showHalt } from "./halt.ts";
import { showState, showStatus } from "./overview.ts";
import { offerSnippets } from "./snippets.ts";
import { LiveTail } from "./tail.ts";

const REFRESH_MS = 1000;

const tail = new LiveTail();
const signIn = part("sign-in", HTMLFormElement);

/** Keeps the page current until the gateway asks for a token. */
async function watch(): Promise<void> {
  for (; ; await sleep(REFRESH_MS)) {
    const status = await call<Status>("v1/status");
    if (status.error === undefined) {
      reveal();
      showStatus(status.body);
      await refreshHalt(status.body);
    } else if (lacksAccess(status.error)) {
      return askForToken(status.error);
    } else {
      showState("unreachable", "Gateway unreachable");
    }
  }
}

async function refreshHalt({ state }: Status): Promise<void> {
  if (state !== "halted") return showHalt(undefined);
  const halt = await call<HaltRecord & { halted: boolean }>("halt");
  if (halt.error === undefined) showHalt(halt.body.halted ? halt.body : undefined);
}

function reveal(): void {
  if (!part("console").hidden) return;
  part("console").hidden = false;
  part("sign-out").hidden = storedToken() === null;
  signIn.hidden = true;
  tail.start();
}

function askForToken({ message }: ErrorMessage): void {
  showState("locked", "Locked");
  showHalt(undefined);
  fill("sign-in-problem", storedToken() === null ? "" : message);
  forgetToken();
  part("console").hidden = part("sign-out").hidden = true;
  signIn.hidden = signIn.inert = false;
  part("token").focus();
}

onSubmit(signIn, (field) => {
  storeToken(field("token").replace(/^bearer\s+/i, ""));
  signIn.reset();
  signIn.inert = true;
  void watch();
});
part("sign-out").addEventListener("click", () => {
  forgetToken();
  location.reload();
});
offerResume();
offerSnippets();
void watch();
