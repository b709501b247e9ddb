import { z } from "zod";
import { consumerName } from "../consumers/settings.ts";
import { ConfigError } from "../model/errors.ts";
import { unknownName } from "../model/nearest.ts";
import { consumerStatusSchema, deadLettersSchema } from "../model/status.ts";
import { parseOptions } from "../server/config/config.ts";
import { flagOf } from "../server/config/schema.ts";
import { SETTING_KEYS, consumerOptions, droppedFlags, newSecret, settingsOf } from "./consumer-options.ts";
import type { ConsumerOptions } from "./consumer-options.ts";
import { describeConsumers, describeDeadLetter } from "./describe-state.ts";
import { CommandError, Exit } from "./exit-codes.ts";
import { RemoteGateway } from "./remote-gateway.ts";
import type { Given } from "./settings.ts";

const LIST_PATH = "/v1/consumers";
const listSchema = z.object({ consumers: z.array(consumerStatusSchema) });

interface Call {
  readonly gateway: RemoteGateway;
  readonly options: ConsumerOptions;
  readonly name: string;
  readonly path: string;
  /** The word after the name. */
  readonly operand: string;
}

interface Action {
  /** The words that follow it. */
  readonly operands: readonly string[];
  readonly takesSettings?: true;
  run(call: Call): Promise<unknown>;
}

const ACTIONS: Record<string, Action> = {
  list: {
    operands: [],
    async run({ gateway, options }) {
      const { body, text } = await gateway.call("GET", LIST_PATH, listSchema);
      console.log(options.json ? text : describeConsumers(body.consumers) || "There are no consumers.");
    },
  },
  create: {
    operands: ["NAME"],
    takesSettings: true,
    async run(call) {
      const { name, options } = call;
      if (await exists(call)) {
        throw new CommandError("consumer_exists", `${name} exists. To replace its settings, use update.`, Exit.REFUSED);
      }
      const made = options.webhook !== undefined && options.webhookSecret === undefined ? newSecret() : undefined;
      await change(call, "PUT", "", settingsOf({ ...options, webhookSecret: made ?? options.webhookSecret }));
      if (made) console[options.json ? "error" : "log"](`Its webhook's secret, which is never shown again: ${made}`);
    },
  },
  update: {
    operands: ["NAME"],
    takesSettings: true,
    async run(call) {
      if (call.options.from !== undefined) throw misuse("update keeps the position. To move it, use seek.");
      const { body: present } = await call.gateway.call("GET", call.path, z.looseObject({}));
      const dropped = call.options.replace ? [] : droppedFlags(present, call.options);
      if (dropped.length > 0) {
        throw misuse(`update would drop ${dropped.join(", ")}. Give each again, or add --replace to do without.`);
      }
      await change(call, "PUT", "", settingsOf(call.options));
    },
  },
  seek: { operands: ["NAME", "FROM"], run: (call) => change(call, "POST", "/seek", { from: call.operand }) },
  delete: { operands: ["NAME"], run: (call) => act(call, "DELETE", "", `Deleted ${call.name}.`) },
  "dead-letters": { operands: ["NAME"], run: showDeadLetters },
  retry: {
    operands: ["NAME", "ID"],
    run: (call) =>
      act(call, "POST", `${letterPath(call)}/retry`, `Dead letter ${call.operand} will be delivered again.`),
  },
  discard: {
    operands: ["NAME", "ID"],
    run: (call) => act(call, "DELETE", letterPath(call), `Discarded dead letter ${call.operand}.`),
  },
};

export async function run(settings: Given, [verb = "list", ...given]: readonly string[]): Promise<number> {
  const options = parseOptions(consumerOptions, settings);
  const action = Object.hasOwn(ACTIONS, verb) ? ACTIONS[verb] : undefined;
  if (!action)
    throw new ConfigError("unknown_command", unknownName("action", /^[\w-]*/.exec(verb)![0], Object.keys(ACTIONS)));
  const words = verb === "seek" && options.from !== undefined ? [...given, options.from] : given;
  if (words.length !== action.operands.length) {
    throw misuse(
      `Write it as: tailrace consumers ${[verb, ...action.operands].join(" ")}. Quote a value that holds a space or a *.`,
    );
  }
  const stray = [...SETTING_KEYS, ...(verb === "seek" ? [] : ["from"])].find((key) => key in settings);
  if (stray && !action.takesSettings) throw misuse(`${flagOf(stray)} does not go with ${verb}.`);
  const [name = "", operand = ""] = words;
  const problem = words.length > 0 ? consumerName.safeParse(name).error?.issues[0]?.message : undefined;
  if (problem) throw misuse(`The name ${problem}.`);
  await action.run({ gateway: new RemoteGateway(options), options, name, path: `${LIST_PATH}/${name}`, operand });
  return Exit.OK;
}

const misuse = (message: string): ConfigError => new ConfigError("invalid_config", message);

/** An id such as `..` would name another route. */
function letterPath({ operand }: Call): string {
  if (!/^\d+$/.test(operand)) throw misuse("The id of a dead letter is a number, as dead-letters shows it.");
  return `/dead-letters/${operand}`;
}

async function exists({ gateway, name }: Call): Promise<boolean> {
  return (await gateway.call("GET", LIST_PATH, listSchema)).body.consumers.some((one) => one.name === name);
}

async function change({ gateway, options, path }: Call, method: string, rest: string, json: object): Promise<void> {
  const { body, text } = await gateway.call(method, path + rest, consumerStatusSchema, json);
  console.log(options.json ? text : describeConsumers([body]));
}

async function act({ gateway, options, path }: Call, method: string, rest: string, done: string): Promise<void> {
  await gateway.call(method, path + rest, z.object({ retrying: z.boolean() }).optional());
  if (!options.json) console.log(done);
}

/** With --json, each page of the list is one line, exactly as the gateway wrote it. */
async function showDeadLetters({ gateway, options, name, path }: Call): Promise<void> {
  for (let after: string | undefined = "0"; after !== undefined;) {
    const page: string = `${path}/dead-letters?after=${after}`;
    const { body, text } = await gateway.call("GET", page, deadLettersSchema);
    console.log(
      options.json ? text : body.deadLetters.map(describeDeadLetter).join("\n") || `${name} has no dead letters.`,
    );
    after = body.next;
  }
}
