/**
 * Constant text, ready to be written eight bytes at a time. A double carries any eight bytes unchanged unless they
 * spell a NaN, which takes a byte of 0xF0 or more before a 0x7F or 0xFF: valid UTF-8 never has that.
 */
export interface Literal {
  readonly words: readonly number[];
  /** In bytes. The last word is padded past it. */
  readonly length: number;
}

export function literal(text: string): Literal {
  const padded = Buffer.from(text + " ".repeat(7));
  const words: number[] = [];
  for (let at = 0; at + 8 <= padded.length; at += 8) words.push(padded.readDoubleLE(at));
  // The copy sheds the spare room that pushing leaves, which is most of a short literal.
  return { words: words.slice(), length: padded.length - 7 };
}

/** Writes at `at`, and gives the position after. It may scribble on seven bytes more. */
export function putLiteral(target: DataView, at: number, { words, length }: Literal): number {
  for (let i = 0; i < words.length; i++) target.setFloat64(at + i * 8, words[i]!, true);
  return at + length;
}

/** For a few characters. */
export function putAscii(target: DataView, at: number, text: string): number {
  for (let i = 0; i < text.length; i++) target.setUint8(at + i, text.charCodeAt(i));
  return at + text.length;
}
