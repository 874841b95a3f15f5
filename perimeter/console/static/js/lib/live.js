// The server's live state: the test in progress, the device's link, and a revision that moves with any stored change.

import { ROOT } from "./api.js";

const RECONNECT_MS = 1000;
const changes = new EventTarget();

export let live = { online: false, revision: null, link: {}, test: null };

/** Resolves with the first state. */
export function connectLive() {
  const socket = new WebSocket(new URL("live", ROOT).href.replace(/^http/, "ws"));
  socket.onmessage = ({ data }) => update({ ...JSON.parse(data), online: true });
  socket.onclose = () => {
    update({ ...live, online: false });
    setTimeout(connectLive, RECONNECT_MS);
  };
  return new Promise((resolve) => changes.addEventListener("change", resolve, { once: true }));
}

/** Call `draw` with the state now, and with every later one until the signal fires. */
export function watch(signal, draw) {
  changes.addEventListener("change", () => draw(live), { signal });
  draw(live);
}

/** Resolves once the state meets the condition. */
export function until(condition) {
  const done = new AbortController();
  return new Promise((resolve) => watch(done.signal, () => condition(live) && resolve(live))).finally(() =>
    done.abort(),
  );
}

/** Show what `load` gives, now and whenever this or another tab changes something. Returns a way to load again. */
export async function keepLoaded(signal, load, show) {
  let revision = live.revision;
  let latest;
  async function reload() {
    const mine = (latest = load());
    const data = await mine;
    if (mine === latest && !signal?.aborted) show(data);
  }
  await reload();
  watch(signal, (state) => {
    if (state.revision !== revision) reload().catch(() => {}); // what is shown stays; the next action reports the fault
    revision = state.revision;
  });
  return reload;
}

export const isTesting = ({ test }) => Boolean(test && !test.ended);

function update(state) {
  live = state;
  changes.dispatchEvent(new Event("change"));
}
