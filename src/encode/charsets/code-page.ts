import { sharedMemory } from "../memory.ts";
import { character, ILLEGAL } from "./transcoder.ts";
import type { Charset } from "./transcoder.ts";

const memory = sharedMemory();

/** What the server converts each character of a character set to. */
export interface CodePage {
  /** From the hex of a character's bytes, to it and the characters that follow it as the last byte counts up. */
  readonly runs: Readonly<Record<string, string>>;
  /**
   * For gb18030's four-byte characters, in order: where a range of them begins by `fourByteIndex`, and the code point
   * that it counts up from. A range of question marks has 0, and one that the server refuses -1.
   */
  readonly ranges?: readonly (readonly number[])[];
}

/** The bytes are digits in bases 126, 10, 126 and 10. Gives -1 for bytes that are not. */
export function fourByteIndex(at: number): number {
  let index = 0;
  for (let i = 0; i < 4; i++) {
    const base = i % 2 === 0 ? 126 : 10;
    const digit = memory.bytes[at + i]! - (i % 2 === 0 ? 0x81 : 0x30);
    if (digit < 0 || digit >= base) return -1;
    index = index * base + digit;
  }
  return index;
}

export function codePageCharset({ runs, ranges }: CodePage): Charset {
  const tree = plantTree(runs);
  return {
    singles: Array.from(tree.subarray(0, 256), (entry) => (entry > 0 ? entry >> 3 : undefined)),
    read(start, end) {
      let entry = tree[memory.bytes[start]!]!;
      for (let at = start + 1; entry < 0 && at < end; at++) entry = tree[memory.bytes[at]! - entry]!;
      if (entry > 0) return entry;
      return ranges !== undefined && start + 4 <= end ? findInRanges(ranges, fourByteIndex(start)) : ILLEGAL;
    },
  };
}

/** Nodes of 256 entries, one for each next byte: a `character`, minus the offset of another node, or 0 for neither. */
function plantTree(runs: CodePage["runs"]): Int32Array {
  const nodes = [new Int32Array(256)];
  for (const [hex, characters] of Object.entries(runs)) {
    const first = Buffer.from(hex, "hex");
    let node = nodes[0]!;
    for (const byte of first.subarray(0, -1)) {
      node[byte] ||= -256 * (nodes.push(new Int32Array(256)) - 1);
      node = nodes[-node[byte] / 256]!;
    }
    node.set(
      Array.from(characters, (text) => character(text.codePointAt(0)!, first.length)),
      first.at(-1),
    );
  }
  const tree = new Int32Array(nodes.length * 256);
  nodes.forEach((node, i) => tree.set(node, i * 256));
  return tree;
}

function findInRanges(ranges: NonNullable<CodePage["ranges"]>, index: number): number {
  if (index < 0) return ILLEGAL;
  let low = 0;
  for (let high = ranges.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if (ranges[middle]![0]! <= index) low = middle;
    else high = middle;
  }
  const [first = 0, codePoint = 0] = ranges[low]!;
  return codePoint < 0 ? ILLEGAL : character(codePoint === 0 ? 0x3f : codePoint + index - first, 4);
}
