// The pieces from which every screen is laid out.

import { h } from "../lib/dom.js";

export function card(title, ...content) {
  return h("section.card", { "aria-label": title }, h("h2", title), content);
}

/** [name, value] pairs; a pair without a value is left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export function table(headings, rows) {
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    h("tbody", rows),
  );
}

export function row(...cells) {
  return h(
    "tr",
    cells.map((cell) => h("td", [cell])),
  );
}

/** A row that leads where the link in its first cell does. */
export function linkRow(href, first, ...cells) {
  const element = row(h("a.row-link", { href }, first), ...cells);
  element.classList.add("linked");
  return element;
}

export function empty(text) {
  return h("p.empty", text);
}

export function figure(title, ...content) {
  return h("figure.plot", h("figcaption", h("h3", title)), content);
}

/** Swatches are [class, meaning] pairs. */
export function legend(swatches, ...remarks) {
  const entries = swatches.map(([kind, meaning]) => h("span", h("i", { class: kind }), meaning));
  return h(
    "p.legend",
    entries,
    remarks.filter(Boolean).map((remark) => h("span", remark)),
  );
}

/** Under a list that the server cut short. */
export function andMore({ items, count }) {
  return count > items.length && h("p.hint", `And ${count - items.length} more.`);
}
