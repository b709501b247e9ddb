// Random values, as SQL expressions.
import type { Random } from "./random.ts";

const CHARACTERS = Array.from(
  "abcXYZ019  \"\\/'%_,\0\b\t\n\f\r\x1f\x7f\x80é€ßøŁЩΩשع水表ソｶ산ก\u2028\ufeff\ufffd\uffff🌵\u{10ffff}",
);

export const hex = (bytes: Buffer) => `x'${bytes.toString("hex")}'`;
export const utf8 = (text: string) => `_utf8mb4 ${hex(Buffer.from(text))}`;
const pad = (value: number, width = 2) => String(value).padStart(width, "0");

export function randomText(random: Random, most: number): string {
  const odds = random.pick([1, 4, 50]);
  const length = random.edgy(0, random.oneIn(4) ? most : Math.min(most, 12));
  return random.list(length, () => (random.oneIn(odds) ? random.pick(CHARACTERS) : "w")).join("");
}

export function randomInteger(random: Random, width: number, unsigned: boolean): string {
  const bits = random.bits(width);
  return String(unsigned ? bits : BigInt.asIntN(width, random.oneIn(2) ? bits : -bits));
}

export function randomDecimal(random: Random, precision: number, scale: number): string {
  const digit = random.pick([() => 0, () => 9, () => random.int(0, 9), () => (random.oneIn(9) ? 1 : 0)]);
  const whole = random.list(random.edgy(0, precision - scale), digit).join("");
  return `${random.pick(["", "-"])}${whole || 0}.${random.list(scale, digit).join("") || 0}`;
}

/** Finite, at the given width: any bits at all, or the short decimals that people store. */
export function randomReal(random: Random, width: 32 | 64): number {
  const anyBits = width === 32 ? random.bytes(4).readFloatLE() : random.bytes(8).readDoubleLE();
  const digits = random.list(random.int(1, 17), () => random.int(0, 9)).join("");
  const decimal = Number(`${random.pick(["", "-"])}0.${digits}e${random.int(-18, 23)}`);
  const value = random.pick([anyBits, decimal, decimal, random.int(-9999, 9999) / random.pick([1, 8, 100])]);
  if (!Number.isFinite(value)) return -0;
  return width === 32 ? Math.fround(value) : value;
}

export const sqlReal = (value: number) => (Object.is(value, -0) ? "-0e0" : value.toExponential());

const fraction = (random: Random) => pad(random.edgy(0, random.pick([0, 999, 999_999, 999_999])), 6);
const clock = (random: Random, hours: number) =>
  `${pad(random.edgy(0, hours))}:${pad(random.edgy(0, 59))}:${pad(random.edgy(0, 59))}.${fraction(random)}`;

export const randomDate = (random: Random, least = 0) =>
  `${pad(random.edgy(least, 9999), 4)}-${pad(random.edgy(least, 12))}-${pad(random.edgy(least, least ? 28 : 31))}`;

export const randomDatetime = (random: Random, least = 0) => `${randomDate(random, least)} ${clock(random, 23)}`;

export const randomTime = (random: Random) => random.pick(["", "-"]) + clock(random, random.pick([0, 23, 838]));

export const randomTimestamp = (random: Random) =>
  random.oneIn(12) ? "0" : `FROM_UNIXTIME(${random.edgy(1, 2 ** 31 - 1)}.${fraction(random)})`;

export function randomGeometry(random: Random): string {
  const points = (count: number) => random.list(count, () => `${random.int(-80, 80)}.5 ${random.int(-80, 80)}`).join();
  const shape = random.pick([
    `POINT(${points(1)})`,
    `LINESTRING(${points(random.int(2, 30))})`,
    "GEOMETRYCOLLECTION EMPTY",
  ]);
  return `ST_GeomFromText('${shape}', ${random.pick([0, 3857, 4326])})`;
}

/** A document of every kind of scalar, SQL's own included. */
export function randomJson(random: Random, depth = 3): string {
  const some = (make: () => string) => random.list(random.edgy(0, 6), make).join();
  const member = () => `${utf8(randomText(random, 9))}, ${randomJson(random, depth - 1)}`;
  if (depth > 0 && random.oneIn(3)) return `JSON_ARRAY(${some(() => randomJson(random, depth - 1))})`;
  if (depth > 0 && random.oneIn(2)) return `JSON_OBJECT(${some(member)})`;
  const precision = random.edgy(1, 65);
  const scale = random.edgy(0, Math.min(precision, 30));
  const scalar = random.pick([
    () => random.pick(["'null'", "'true'", "'false'"]),
    () => randomInteger(random, 64, false),
    () => `CAST(${randomInteger(random, 64, true)} AS UNSIGNED)`,
    () => sqlReal(randomReal(random, 64)),
    () => `JSON_QUOTE(${utf8(randomText(random, 300))})`,
    () => `CAST(${randomDecimal(random, precision, scale)} AS DECIMAL(${precision}, ${scale}))`,
    () => `DATE '${randomDate(random, 1)}'`,
    () => `TIMESTAMP '${randomDatetime(random, 1)}'`,
    () => `CAST('${randomTime(random)}' AS TIME(6))`,
    () => hex(random.bytes(random.pick([0, 1, 2, 56, 57, 58, 114, 200]))),
  ]);
  return `CAST(${scalar()} AS JSON)`;
}
