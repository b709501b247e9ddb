/** The two characters for each twelve bits, little-endian. */
function pairsOf(lastTwo: string): Uint16Array {
  const alphabet = Buffer.from(`ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789${lastTwo}`);
  return Uint16Array.from({ length: 4096 }, (_, bits) => alphabet[bits >> 6]! | (alphabet[bits & 63]! << 8));
}

export const BASE64 = pairsOf("+/");
export const BASE64URL = pairsOf("-_");

/** Four characters for 24 bits. For a few dozen bytes, a call into native code costs more than this. */
export function putBase64Group(target: DataView, at: number, bits: number, pairs: Uint16Array): number {
  target.setInt32(at, pairs[bits >> 12]! | (pairs[bits & 0xfff]! << 16), true);
  return at + 4;
}
