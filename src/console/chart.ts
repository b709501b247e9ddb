const POINTS = 60;
/** Room above the highest point, so that a steady line does not run along the edge. */
const HEADROOM = 1.15;

const shape = (name: string): SVGElement => document.createElementNS("http://www.w3.org/2000/svg", name);

/** The last minute of a figure, newest on the right. */
export class Chart {
  readonly #values: number[] = [];
  readonly #area = shape("polygon");
  readonly #line = shape("polyline");
  readonly #leastScale: number;

  /** @param leastScale Keeps a trifle from filling the whole height. */
  constructor(svg: SVGSVGElement, leastScale: number) {
    this.#leastScale = leastScale;
    svg.setAttribute("viewBox", `1 0 ${POINTS - 1} 1`);
    svg.setAttribute("preserveAspectRatio", "none");
    svg.append(this.#area, this.#line);
  }

  get peak(): number {
    return Math.max(0, ...this.#values);
  }

  add(latest: number): void {
    if (this.#values.push(latest) > POINTS) this.#values.shift();
    const scale = Math.max(this.peak * HEADROOM, this.#leastScale);
    const left = POINTS - this.#values.length + 1;
    const points = this.#values.map((value, index) => `${left + index},${1 - value / scale}`).join(" ");
    this.#line.setAttribute("points", points);
    this.#area.setAttribute("points", `${left},1 ${points} ${POINTS},1`);
  }
}
