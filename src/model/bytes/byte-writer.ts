import { putLiteral } from "./literal.ts";
import type { Literal } from "./literal.ts";

/** Below this, a loop beats the call into native code. */
const SHORT_COPY = 24;
/** Left after a write that more than doubles the buffer, so that the few bytes which follow do not copy it all again. */
const SPARE = 4096;

/**
 * A growing buffer. Hot code may call `reserve`, write into `bytes` or `view` itself, and set `length`.
 * Both are replaced when the buffer grows, so read them after reserving.
 */
export class ByteWriter {
  bytes: Buffer<ArrayBuffer>;
  view: DataView;
  length = 0;

  constructor(capacity = 4096) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  /** Makes room for `size` more bytes. */
  reserve(size: number): void {
    if (this.length + size > this.bytes.length) this.#grow(this.length + size);
  }

  #grow(needed: number): void {
    const doubled = this.bytes.length * 2;
    this.resize(needed > doubled ? needed + SPARE : doubled);
  }

  resize(capacity: number): void {
    const resized = Buffer.allocUnsafeSlow(capacity);
    this.bytes.copy(resized, 0, 0, this.length);
    this.bytes = resized;
    this.view = new DataView(resized.buffer);
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  copy(source: Uint8Array, start = 0, end = source.length): void {
    const size = end - start;
    this.reserve(size);
    const { bytes, length } = this;
    if (size < SHORT_COPY) for (let i = 0; i < size; i++) bytes[length + i] = source[start + i]!;
    else if (size === source.length) bytes.set(source, length);
    else bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, size), length);
    this.length += size;
  }

  literal(text: Literal): void {
    this.reserve(text.length + 8);
    this.length = putLiteral(this.view, this.length, text);
  }

  /** Writes the text as UTF-8. */
  text(value: string): void {
    this.reserve(value.length * 3);
    this.length += this.bytes.write(value, this.length);
  }

  /** What has been written, without a copy. */
  written(): Buffer<ArrayBuffer> {
    return this.bytes.subarray(0, this.length);
  }
}
