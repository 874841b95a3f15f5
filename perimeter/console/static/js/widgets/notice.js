import { h } from "../lib/dom.js";

/** The tone is "info", "good", "warn" or "bad". */
export function notice(tone, ...content) {
  return h(`div.notice.${tone}`, { role: tone === "bad" || tone === "warn" ? "alert" : "status" }, content);
}

export function badge(tone, text) {
  return h(`span.badge.${tone}`, text);
}

/** A passing message, for an action that has no form to show it in. An error stays until it is dismissed. */
export function toast(tone, text) {
  document.querySelector(".toast")?.remove();
  const close = h("button.quiet", { type: "button", onclick: () => element.remove() }, "Dismiss");
  const element = h("div.toast", notice(tone, h("span", text), close));
  addEventListener("hashchange", () => element.remove(), { once: true });
  document.body.append(element);
  if (tone !== "bad") setTimeout(() => element.remove(), 5000);
}
