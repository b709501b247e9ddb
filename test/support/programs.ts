import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The real programs that tests run beside MySQL, with their names on PATH and their packages. */
const PROGRAMS = {
  chromium: { names: ["chromium", "chromium-browser", "google-chrome"], debian: "chromium", brew: "chromium" },
  firefox: { names: ["firefox-esr", "firefox"], debian: "firefox-esr", brew: "firefox" },
  nginx: { names: ["nginx"], debian: "nginx-light", brew: "nginx" },
  "nats-server": { names: ["nats-server"], debian: "nats-server", brew: "nats-server" },
  promtool: { names: ["promtool"], debian: "prometheus", brew: "prometheus" },
  "pt-online-schema-change": { names: ["pt-online-schema-change"], debian: "percona-toolkit", brew: "percona-toolkit" },
};

type Program = keyof typeof PROGRAMS;

function onPath(names: string[]) {
  const directories = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  return names
    .flatMap((name) => directories.map((directory) => join(directory, name)))
    .find((path) => existsSync(path));
}

/** Installs those that are missing, with apt-get. */
export function installPrograms(programs = Object.keys(PROGRAMS) as Program[]) {
  const missing = programs.map((program) => PROGRAMS[program]).filter(({ names }) => !onPath(names));
  if (missing.length === 0) return;
  if (!onPath(["apt-get"])) {
    throw new Error(
      `The tests need more programs. On macOS: brew install ${missing.map(({ brew }) => brew).join(" ")}`,
    );
  }
  const asRoot = [
    ...(process.getuid?.() === 0 ? [] : ["sudo"]),
    "env",
    "DEBIAN_FRONTEND=noninteractive",
    "apt-get",
    "-qq",
  ];
  for (const step of [
    ["update"],
    ["install", "-y", "--no-install-recommends", ...missing.map(({ debian }) => debian)],
  ]) {
    execFileSync(asRoot[0], [...asRoot.slice(1), ...step], { stdio: "inherit" });
  }
}

export function findProgram(program: Program): string {
  installPrograms([program]);
  return onPath(PROGRAMS[program].names)!;
}
