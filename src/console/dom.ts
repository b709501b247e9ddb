/** A string is always text, never markup. */
export type Content = Node | string;

/** The page's element with this id. */
export function part<T extends Element = HTMLElement>(id: string, kind?: new () => T): T;
export function part(id: string, kind: new () => Element = HTMLElement): Element {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new TypeError(`The page has no ${kind.name} #${id}.`);
  return found;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Content[]
): HTMLElementTagNameMap[Tag] {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

export const styled = (className: string, ...children: Content[]): HTMLElement =>
  element("span", { className }, ...children);

export const paragraph = (className: string, ...children: Content[]): HTMLElement =>
  element("p", { className }, ...children);

export function button(label: string, onClick: (self: HTMLButtonElement) => void): HTMLButtonElement {
  const created = element("button", { type: "button" }, label);
  created.addEventListener("click", () => onClick(created));
  return created;
}

export function table(headings: readonly string[], rows: readonly Content[][]): HTMLElement {
  const row = (tag: "th" | "td", cells: readonly Content[]): HTMLElement =>
    element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, row("th", headings), ...rows.map((cells) => row("td", cells)));
}

/** Leaves the element alone if it would read the same, so that a selection survives and nothing is announced twice. */
export function fill(id: string, ...children: Content[]): void {
  const draft = element("div", {}, ...children);
  const target = part(id);
  if (target.textContent !== draft.textContent) target.replaceChildren(...draft.childNodes);
}

export function onSubmit(form: HTMLFormElement, handle: (text: (name: string) => string) => void): void {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const data = new FormData(form);
    handle((name) =>
      data
        .getAll(name)
        .filter((value) => typeof value === "string")
        .join(",")
        .trim(),
    );
  });
}
