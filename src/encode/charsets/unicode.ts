import { sharedMemory } from "../memory.ts";
import { character, ILLEGAL } from "./transcoder.ts";
import type { Charset } from "./transcoder.ts";

const memory = sharedMemory();

const LAST_CODE_POINT = 0x10ffff;
const SURROGATE = { MASK: 0xfc00, HIGH: 0xd800, LOW: 0xdc00 } as const;

const readUcs2: Charset["read"] = (at, end) => (at + 2 > end ? ILLEGAL : character(memory.view.getUint16(at), 2));

const utf16Reader =
  (littleEndian: boolean): Charset["read"] =>
  (at, end) => {
    if (at + 2 > end) return ILLEGAL;
    const first = memory.view.getUint16(at, littleEndian);
    if ((first & SURROGATE.MASK) === SURROGATE.LOW) return ILLEGAL;
    if ((first & SURROGATE.MASK) !== SURROGATE.HIGH) return character(first, 2);
    const second = at + 4 > end ? 0 : memory.view.getUint16(at + 2, littleEndian);
    if ((second & SURROGATE.MASK) !== SURROGATE.LOW) return ILLEGAL;
    return character(0x10000 + ((first - SURROGATE.HIGH) << 10) + second - SURROGATE.LOW, 4);
  };

const readUtf32: Charset["read"] = (at, end) => {
  if (at + 4 > end) return ILLEGAL;
  const codePoint = memory.view.getUint32(at);
  return character(codePoint > LAST_CODE_POINT ? 0x3f : codePoint, 4);
};

/** The forms of Unicode other than UTF-8. */
export const WIDE_CHARSETS: Readonly<Record<string, Charset>> = {
  ucs2: { read: readUcs2, singles: [] },
  utf16: { read: utf16Reader(false), singles: [] },
  utf16le: { read: utf16Reader(true), singles: [] },
  utf32: { read: readUtf32, singles: [] },
};
