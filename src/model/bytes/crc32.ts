const POLYNOMIAL = 0xedb88320;

/** Four tables of 256: what a byte adds to the sum when 0 to 3 more bytes follow it. */
const TABLES = new Int32Array(4 * 256);
for (let i = 0; i < TABLES.length; i++) {
  let sum = i < 256 ? i : TABLES[i - 256]!;
  for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? POLYNOMIAL : 0);
  TABLES[i] = sum;
}

/** zlib's CRC-32 of the first few whole words, for which the call into zlib would cost several times the sum. */
export function crc32OfWords(view: DataView, size: number): number {
  let sum = -1;
  for (let at = 0; at < size; at += 4) {
    const word = sum ^ view.getInt32(at, true);
    sum =
      TABLES[768 + (word & 255)]! ^
      TABLES[512 + ((word >>> 8) & 255)]! ^
      TABLES[256 + ((word >>> 16) & 255)]! ^
      TABLES[word >>> 24]!;
  }
  return ~sum >>> 0;
}
