// The screen and its subject live in the address after #, so Back, reloading and a second tab all work.

import { fill, h } from "./dom.js";
import { notice } from "../widgets/notice.js";

export function link(screen, query = {}) {
  return `#/${screen}?${new URLSearchParams(query)}`.replace(/\?$/, "");
}

export function go(screen, query) {
  location.hash = link(screen, query);
}

/** Move on without leaving the present screen in the browser's history. */
export function replace(screen, query) {
  location.replace(link(screen, query));
}

export function refresh() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function currentScreen() {
  return location.hash.slice(2).split("?")[0] || "patients";
}

/** A screen is an async function of its query and of a signal that fires when the operator leaves it. */
export function route(main, screens) {
  let visit;
  async function show() {
    visit?.abort();
    const { signal } = (visit = new AbortController());
    const query = Object.fromEntries(new URLSearchParams(location.hash.split("?")[1]));
    const screen = screens.get(currentScreen()) ?? screens.get("patients");
    main.inert = true; // the last patient's buttons must not take a click meant for the next
    const content = await screen(query, signal).catch(failure);
    if (signal.aborted) return;
    fill(main, content).inert = false;
    main.scrollTo(0, 0);
    (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  }
  addEventListener("hashchange", show);
  show();
}

function failure(error) {
  return h(
    "div.page.narrow",
    notice("bad", error.message),
    h("p", h("a", { href: link("patients") }, "Back to the patients")),
  );
}
