import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";

const STATES = {
  closed: ["plain", "not connected"],
  connecting: ["warn", "connecting…"],
  connected: ["good", "connected"],
  failed: ["bad", "no connection"],
};

export function linkState(state, prefix = "") {
  const [tone, words] = STATES[state];
  return h(`span.link-state.${tone}`, prefix ? prefix + words : sentence(words));
}
