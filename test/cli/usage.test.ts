import { decodeJwt } from "jose";
import { expect, test } from "vitest";
import { VERSION } from "../../src/model/package.ts";
import { tailrace } from "../support/command.ts";

const SECRET = "hunter2";

test.concurrent.for<[string[], Record<string, string>, string]>([
  [
    ["serve", `--mysql-pasword=${SECRET}`],
    {},
    'unknown_option: Unknown flag "--mysql-pasword". Did you mean --mysql-password?',
  ],
  [["serve", "--zzzzzz", SECRET], {}, 'unknown_option: Unknown flag "--zzzzzz". Did you mean --'],
  [["check", `-p${SECRET}`], {}, 'unknown_option: Unknown flag "-p".'],
  [["serve"], { TAILRACE_TOKN: SECRET }, 'Unknown variable "TAILRACE_TOKN". Did you mean TAILRACE_TOKEN?'],
  [[`--token=${SECRET}`, "status"], {}, "unknown_option: --token goes after the command"],
  [["stats"], {}, 'unknown_command: Unknown command "stats". Did you mean status?'],
  [[`mysql://root:${SECRET}@127.0.0.1`], {}, "unknown_command"],
  [["serve", `mysql://root:${SECRET}@127.0.0.1`], {}, "invalid_config: A value has no flag"],
  [["serve", "--mysql-url", `mysql://root:${SECRET}#@127.0.0.1`], {}, "invalid_config: --mysql-url"],
  [["serve", "--token", "--allow-anonymous"], {}, "invalid_config: --token needs a value"],
  [["serve", "--port"], {}, "invalid_config: option '--port <value>' argument missing"],
  [["serve", "--mysql-tls", "verfy"], {}, "Did you mean verify?"],
  [["serve", "--start", "bogus"], {}, "invalid_config: --start: must be now, earliest or a GTID set"],
  [["serve", "--start", "3e11fa47-71ca-11e1-9e33-c80aa9429562:5-1"], {}, "must be now, earliest or a GTID set"],
  [["check", "--follow-url", `nats://me:${SECRET}@127.0.0.1`], {}, "An edge has no MySQL to check."],
  [["demo"], { TAILRACE_PORT: "http" }, "invalid_config: --port: must be a whole number"],
  [["resume", "--to-now"], {}, "needs --accept-gap"],
  [["status", "--url", `ftp://me:${SECRET}@127.0.0.1`], {}, "invalid_config: --url: must be a URL"],
  [["token", "--tables", "shop.*", "--jwt-secret", SECRET, "--where", ""], {}, "--where is empty"],
  [["token", "--tables", "shop.*", "--jwt-secret", SECRET, "--columns", " "], {}, "--columns is empty"],
  [["token", "--tables", "shop.*", "--jwt-secret", SECRET, "--where", "{}"], {}, "--where: is empty"],
  [["token", "--tables", "shop.*", "--jwt-secret", SECRET, "--where", '{"a":{"$ne":1}}'], {}, "Operators go in"],
  [
    ["token", "--tables", "shop.*", "--jwt-secret", SECRET, "--filter", '{"shop.t.a":1}'],
    {},
    "--filter: names shop.t.a",
  ],
  [["token", "--tables", "shop.*"], {}, "--jwt-secret"],
  [["token", "--where", '{"a":1}', "--where", '{"a":2}'], {}, "--where: names a column twice"],
])("refuses %j %j with exit 78, and quotes no secret", async ([args, env, message], { expect: check }) => {
  const { code, stdout, stderr } = await tailrace(args, env);
  check({ code, stdout }).toEqual({ code: 78, stdout: "" });
  check(stderr).toContain(message);
  check(stderr).not.toContain(SECRET);
});

test("ignores what Kubernetes injects, and takes empty for unset", async () => {
  const { stderr } = await tailrace(["serve", "--retention="], {
    TAILRACE_PORT: "tcp://10.0.0.1:8787",
    TAILRACE_PORT_8787_TCP_ADDR: "10.0.0.1",
    TAILRACE_SERVICE_HOST: "10.0.0.1",
    TAILRACE_RETENTION_SIZE: "",
  });
  expect(stderr).toMatch(/invalid_config: --mysql-url is required/);
});

test("a token holds every --where that it was given", async () => {
  const wheres = ["--where", '{"tenant":7}', "--where", '{"status":"paid"}'];
  const { stdout } = await tailrace([
    "token",
    "--jwt-secret",
    SECRET,
    "--tables",
    "shop.*",
    ...wheres,
    '--filter={"n":{"$gt":1}}',
  ]);
  expect(decodeJwt(stdout).where).toEqual({ tenant: 7, status: "paid" });
  expect(decodeJwt(stdout).filter).toEqual({ n: { $gt: 1 } });
});

test("prints its version, and help with defaults and an example", async () => {
  expect(await tailrace(["--version"])).toMatchObject({ code: 0, stdout: `${VERSION}\n` });
  const { code, stdout } = await tailrace(["serve", "--help"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/--retention <value>[^]*\(default: 7d\)[^]*tailrace serve --mysql-url/);
});
