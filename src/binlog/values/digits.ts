// Each `put` function writes at `at`, in room that its caller has reserved, and gives the position after.
// It may scribble on up to three bytes beyond that.

/** Enough for any number, date or time, with its quotes and the scribbles. */
export const NUMBER_ROOM = 40;

export const POWERS_OF_TEN = Array.from({ length: 17 }, (_, power) => Number(`1e${power}`));

/** The text of 0000 to 9999, each as a little-endian word. */
const FOUR_DIGITS = Int32Array.from({ length: 10_000 }, (_, n) => {
  const digit = (place: number) => Math.floor(n / place) % 10;
  return 0x30303030 | digit(1000) | (digit(100) << 8) | (digit(10) << 16) | (digit(1) << 24);
});

/** The last `width` digits, one to four, of a number below 10,000. */
export function putFewDigits(view: DataView, at: number, value: number, width: number): number {
  view.setInt32(at, FOUR_DIGITS[value]! >> (32 - 8 * width), true);
  return at + width;
}

/** Exactly `width` digits, with zeros in front, of a safe integer that has no more than that. */
export function putDigits(view: DataView, at: number, value: number, width: number): number {
  if (width <= 4) return putFewDigits(view, at, value, width);
  if (width <= 8) {
    const high = ((value | 0) / 1e4) | 0;
    return putFewDigits(view, putFewDigits(view, at, high, width - 4), (value | 0) - high * 1e4, 4);
  }
  const high = Math.floor(value / 1e8);
  return putDigits(view, putDigits(view, at, high, width - 8), (value - high * 1e8) | 0, 8);
}

/** How many digits the whole part of a number below 10^16 has. */
export function countDigits(value: number): number {
  if (value < 1e4) return value < 100 ? (value < 10 ? 1 : 2) : value < 1e3 ? 3 : 4;
  if (value < 1e8) return value < 1e6 ? (value < 1e5 ? 5 : 6) : value < 1e7 ? 7 : 8;
  let count = 9;
  while (value >= POWERS_OF_TEN[count]!) count++;
  return count;
}

/** A safe integer that is not negative. */
export const putUnsigned = (view: DataView, at: number, value: number): number =>
  putDigits(view, at, value, countDigits(value));
