export const POWERS_OF_TEN = Array.from({ length: 17 }, (_, power) => Number(`1e${power}`));

/** The text of 0000 to 9999, each as a little-endian word. */
const FOUR_DIGITS = Int32Array.from({ length: 10_000 }, (_, n) => {
  const digit = (place: number) => Math.floor(n / place) % 10;
  return 0x30303030 | digit(1000) | (digit(100) << 8) | (digit(10) << 16) | (digit(1) << 24);
});

/** For code that lays out several numbers in one word. */
export const fourDigits = (): Readonly<Int32Array> => FOUR_DIGITS;

/** The last `width` digits, one to four, of a number below 10,000. */
const putFew = (target: DataView, at: number, value: number, width: number): number => {
  target.setInt32(at, FOUR_DIGITS[value]! >> (32 - (width << 3)), true);
  return (at + width) | 0;
};

/** A number below 10,000, with no zeros in front. */
const putLeading = (target: DataView, at: number, value: number): number =>
  putFew(target, at, value, value < 100 ? (value < 10 ? 1 : 2) : value < 1e3 ? 3 : 4);

/** Exactly `width` digits, nine at most, with zeros in front. */
export function putDigits(target: DataView, at: number, value: number, width: number): number {
  if (width <= 4) return putFew(target, at, value, width);
  const high = (value / 1e4) | 0;
  at = width <= 8 ? putFew(target, at, high, width - 4) : putDigits(target, at, high, width - 4);
  target.setInt32(at, FOUR_DIGITS[(value - high * 1e4) | 0]!, true);
  return (at + 4) | 0;
}

/** As `putDigits`, for any safe integer. */
export function putManyDigits(target: DataView, at: number, value: number, width: number): number {
  if (width <= 9) return putDigits(target, at, value | 0, width);
  const high = Math.floor(value / 1e8);
  return putDigits(target, putManyDigits(target, at, high, width - 8), (value - high * 1e8) | 0, 8);
}

/** How many digits the whole part of a number below 10^16 has. */
export function countDigits(value: number): number {
  let count = 1;
  while (value >= POWERS_OF_TEN[count]!) count++;
  return count;
}

/** A number from 0 to 2^31 - 1. Larger ones have their own function, so that this one's arithmetic stays integer. */
export function putSmall(target: DataView, at: number, value: number): number {
  if (value < 1e4) return putLeading(target, at, value);
  const high = (value / 1e4) | 0;
  at = high < 1e4 ? putLeading(target, at, high) : putSmall(target, at, high);
  target.setInt32(at, FOUR_DIGITS[(value - high * 1e4) | 0]!, true);
  return (at + 4) | 0;
}

/** A safe integer that is not negative. */
export function putUnsigned(target: DataView, at: number, value: number): number {
  if (value < 2 ** 31) return putSmall(target, at, value | 0);
  const high = Math.floor(value / 1e8);
  return putDigits(target, putSmall(target, at, high | 0), (value - high * 1e8) | 0, 8);
}
