import { z } from "zod";

const MILLISECONDS = {
  ms: 1,
  s: 1000,
  sec: 1000,
  second: 1000,
  m: 60_000,
  min: 60_000,
  minute: 60_000,
  h: 3_600_000,
  hr: 3_600_000,
  hour: 3_600_000,
  d: 86_400_000,
  day: 86_400_000,
  w: 604_800_000,
  week: 604_800_000,
};
const BYTES = {
  "": 1,
  b: 1,
  k: 1e3,
  kb: 1e3,
  m: 1e6,
  mb: 1e6,
  g: 1e9,
  gb: 1e9,
  t: 1e12,
  tb: 1e12,
  ki: 2 ** 10,
  kib: 2 ** 10,
  mi: 2 ** 20,
  mib: 2 ** 20,
  gi: 2 ** 30,
  gib: 2 ** 30,
  ti: 2 ** 40,
  tib: 2 ** 40,
};

/** Takes a number of the base unit, or a text with a unit. */
function quantity(units: Record<string, number>, error: string, least = 1) {
  const factors = new Map(Object.entries(units));
  return z
    .union([z.number(), z.string()])
    .transform((given) => {
      if (typeof given === "number") return given;
      const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)\s*([a-z]*)$/.exec(given.trim().toLowerCase()) ?? [];
      const factor = factors.get(unit) ?? (unit.length > 3 ? factors.get(unit.replace(/s$/, "")) : undefined);
      return Math.round(Number(amount) * (factor ?? Number.NaN));
    })
    .pipe(z.number({ error }).min(least, { error }));
}

export const duration = quantity(MILLISECONDS, "must be a duration with a unit, such as 90s, 30m, 12h or 7d");
export const size = quantity(BYTES, "must be a size, such as 500MB, 10GB or 1GiB");
export const sizeOrZero = quantity(BYTES, "must be 0 or a size, such as 500MB, 10GB or 1GiB", 0);

export function integer(min: number, max = 2 ** 31 - 1) {
  const error = `must be a whole number from ${min} to ${max}`;
  return z
    .union([z.number(), z.string()], { error })
    .transform((given) =>
      typeof given === "string" && /^\s*-?\d[\d_]*\s*$/.test(given) ? Number(given.replaceAll("_", "")) : given,
    )
    .pipe(z.int({ error }).min(min, { error }).max(max, { error }));
}

export const toggle = z.union([z.boolean(), z.stringbool()], { error: "must be true or false" });
