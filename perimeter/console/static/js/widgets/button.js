import { h } from "../lib/dom.js";
import { toast } from "./notice.js";

/** A button that takes no second click while its action runs, and says so if the action fails. */
export function button(label, action, { kind, key, ...attributes } = {}) {
  const element = h("button", { type: "button", class: kind, ...shortcut(key), ...attributes }, label, keycap(key));
  element.addEventListener("click", () => whileBusy(element, action).catch((error) => toast("bad", error.message)));
  return element;
}

export function linkButton(label, href, { kind, key, ...attributes } = {}) {
  return h("a.button", { href, class: kind, ...shortcut(key), ...attributes }, label, keycap(key));
}

export function submitButton(label, { kind = "primary", key, ...attributes } = {}) {
  return h("button", { type: "submit", class: kind, ...shortcut(key), ...attributes }, label, keycap(key));
}

export async function whileBusy(element, action) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = null;
  }
}

const shortcut = (key) => ({ "aria-keyshortcuts": key });
const keycap = (key) => key && h("kbd", { "aria-hidden": "true" }, key);
