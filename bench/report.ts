import { readFileSync, writeFileSync } from "node:fs";
import { ROUNDS, advantage } from "./scenario.ts";
import type { Result } from "./scenario.ts";

const PAGE = new URL("../docs/performance.md", import.meta.url);
const CHART = new URL("../docs/performance.svg", import.meta.url);

const figure = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

export const TABLE_HEAD =
  "| Work | Unit | Tailrace | Peer | Its figure | Ratio |\n| --- | --- | --: | --- | --: | --: |";

export function tableRow(result: Result) {
  const { work, unit, ours, peer, theirs } = result;
  return `| ${[work, unit, figure(ours), peer, figure(theirs), `${figure(advantage(result))}×`].join(" | ")} |`;
}

/** Replaces what the page has between a scenario's marks. */
export function record(scenario: string, results: Result[]) {
  const marked = new RegExp(`(?<=<!-- ${scenario} -->\n)[^]*?(?=<!-- end -->)`);
  const caption = ROUNDS === 1 ? "One round." : `Medians of ${ROUNDS} rounds.`;
  const table = [TABLE_HEAD, ...results.map(tableRow), "", caption, ""].join("\n");
  const page = readFileSync(PAGE, "utf8");
  if (!marked.test(page)) throw new Error(`The page has no place for ${scenario}.`);
  writeFileSync(
    PAGE,
    page.replace(marked, () => table),
  );
  if (scenario === "pipeline") writeFileSync(CHART, chart(results));
}

/** A group of bars for each work, on a scale of its own. */
function chart(results: Result[]) {
  const [left, longest, step] = [200, 400, 26];
  const marks: string[] = [];
  let y = 0;
  for (const work of new Set(results.map((result) => result.work))) {
    const group = results.filter((result) => result.work === work);
    const bars = [{ peer: "Tailrace", theirs: group[0].ours }, ...group];
    const most = Math.max(...bars.map(({ theirs }) => theirs));
    marks.push(`<text x="12" y="${(y += step + 6)}" font-weight="bold">${work}, ${group[0].unit}</text>`);
    for (const [i, { peer, theirs }] of bars.entries()) {
      const width = Math.round((longest * theirs) / most);
      marks.push(
        `<text x="12" y="${(y += step)}">${peer}</text>`,
        `<rect x="${left}" y="${y - 14}" width="${width}" height="18" fill="${i === 0 ? "#0b7285" : "#adb5bd"}"/>`,
        `<text x="${left + width + 8}" y="${y}">${figure(theirs)}</text>`,
      );
    }
  }
  const size = `width="700" height="${y + 20}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#212529">
<rect ${size} fill="#fff"/>\n${marks.join("\n")}\n</svg>\n`;
}
