const NEWLINE = 0x0a;
const DATA = "data:";

const decoder = new TextDecoder();

/** Decodes in one call, which is several times faster than a streaming decoder. */
export function decode(chunks: readonly Uint8Array[]): string {
  if (chunks.length === 1) return decoder.decode(chunks[0]);
  const bytes = new Uint8Array(chunks.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, at);
    at += chunk.length;
  }
  return decoder.decode(bytes);
}

/** Finds the messages in the gateway's event stream, where each is one `data` line. No byte is searched twice. */
export class DataLines {
  #unfinished: Uint8Array[] = [];

  /** The lines that this chunk completes. */
  take(chunk: Uint8Array): string[] {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    this.#unfinished.push(end === 0 ? chunk : chunk.subarray(0, end));
    if (end === 0) return [];
    const text = decode(this.#unfinished);
    this.#unfinished = end < chunk.length ? [chunk.subarray(end)] : [];
    const lines: string[] = [];
    for (let start = 0, stop; (stop = text.indexOf("\n", start)) >= 0; start = stop + 1) {
      if (text.startsWith(DATA, start)) lines.push(text.slice(start + DATA.length, stop).trim());
    }
    return lines;
  }
}
