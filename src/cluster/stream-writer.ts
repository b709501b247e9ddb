import type { StreamInfo } from "@nats-io/jetstream";
import type { Log } from "../log/log.ts";
import { listHeader } from "./format.ts";
import type { Parcel } from "./format.ts";
import type { Lines } from "./log-tail.ts";
import type { Stream } from "./stream.ts";

const LARGEST_MESSAGE = 1 << 20;
const HEADER_ROOM = 512;
/** However small the stream, it has room for this many messages. */
const LEAST_MESSAGES = 16;

/**
 * Adds lines to the end of the stream. One message is in flight at a time, and it gathers all that came meanwhile.
 * With two in flight, a rival's message could take the place of the first, and the second be accepted after it.
 */
export class StreamWriter {
  /** The last message of the stream, and the checkpoint that it reaches. */
  sequence: number;
  checkpoint: string | undefined;
  readonly #stream: Stream;
  readonly #publisher: string;
  /** Its patterns can change once, when the source first says whether it folds names. */
  readonly #log: Pick<Log, "excluded">;
  readonly #largestMessage: number;
  #epoch: number;

  constructor(
    stream: Stream,
    { config, state }: StreamInfo,
    last: Parcel | undefined,
    publisher: string,
    log: Pick<Log, "excluded">,
  ) {
    const { max_payload = LARGEST_MESSAGE } = stream.connection.info ?? {};
    const limits = [LARGEST_MESSAGE, max_payload, config.max_msg_size, Math.floor(config.max_bytes / LEAST_MESSAGES)];
    this.#largestMessage = Math.min(...limits.filter((limit) => limit > 0));
    this.sequence = state.last_seq;
    this.checkpoint = last?.to;
    this.#stream = stream;
    this.#publisher = publisher;
    this.#log = log;
    this.#epoch = last?.epoch ?? state.last_seq + 1;
  }

  /** The largest body. */
  get limit(): number {
    const headerBytes = HEADER_ROOM + listHeader(this.#log.excluded.patterns).length;
    return Math.max(this.#largestMessage - headerBytes, HEADER_ROOM);
  }

  async write({ bytes, to, endsEpoch }: Lines): Promise<void> {
    const { limit, checkpoint: from } = this;
    const excludeColumns = this.#log.excluded.patterns;
    const pieces = Math.ceil(bytes.length / limit);
    for (let piece = 1; piece <= pieces; piece++) {
      const sequence = this.sequence + 1;
      const isLast = piece === pieces;
      if (isLast && endsEpoch) this.#epoch = sequence;
      const body = bytes.subarray((piece - 1) * limit, piece * limit);
      const envelope = { sequence, publisher: this.#publisher, epoch: this.#epoch, from, to: isLast ? to : from };
      await this.#stream.append({ ...envelope, piece, pieces, excludeColumns, body });
      this.sequence = sequence;
      this.checkpoint = envelope.to;
    }
  }
}
