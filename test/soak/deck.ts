import type { Random } from "../support/random.ts";

/** Draws faults like cards until the time is up, so that a short run meets as many kinds as it can. Gives their number. */
export async function strike<Fault>(
  faults: Record<string, Fault>,
  seconds: number,
  random: Random,
  play: (fault: Fault) => Promise<void>,
) {
  let [deck, struck] = [[] as string[], 0];
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; struck++) {
    if (deck.length === 0) deck = Object.keys(faults);
    const [name] = deck.splice(random.int(0, deck.length - 1), 1);
    console.log(`  ${name}`);
    await play(faults[name]);
  }
  return struck;
}
