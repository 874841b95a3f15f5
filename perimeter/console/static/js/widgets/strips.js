// Response times and gaze, one mark a stimulus.

import { h, svg } from "../lib/dom.js";

const LEAST_SLOTS = 120;
const LONGEST_MS = 1500;

export function responseStrip({ response_ms, early }) {
  const timed = response_ms.filter((ms) => ms != null).sort((a, b) => a - b);
  const bars = (isEarly) =>
    response_ms.map((ms, index) => (ms != null && early[index] === isEarly ? Math.min(ms / LONGEST_MS, 1) : 0));
  const caption = timed.length ? `median ${Math.round(timed[timed.length >> 1])} ms` : "none yet";
  return strip("Response times", caption, 1, { plain: bars(false), warn: bars(true).map((share) => share && 1) });
}

export function gazeStrip({ gaze_error, gaze_lost, gaze_scale }) {
  const measured = gaze_error.some((error) => error != null) || gaze_lost.includes(true);
  const caption = measured ? `up: error, to ${gaze_scale} · down: blink` : "not measured";
  return strip("Gaze", caption, 0.72, { plain: gaze_error, warn: gaze_lost.map((lost) => (lost ? -0.38 : 0)) });
}

/** Heights are shares of the room above the baseline, by tone. */
function strip(title, caption, baseline, heights) {
  const slots = Math.max(LEAST_SLOTS, heights.plain.length);
  const bars = (shares) =>
    shares.map((share, slot) => (share ? `M${slot} ${baseline}v${-share * baseline}h.7V${baseline}z` : "")).join("");
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${slots} 1`, preserveAspectRatio: "none", role: "img", "aria-label": `${title}: ${caption}` },
    svg("path.axis", { d: `M0 ${baseline}H${slots}` }),
    Object.entries(heights).map(([tone, shares]) => svg(`path.bars.${tone}`, { d: bars(shares) })),
  );
  return h("figure.strip", h("figcaption.spread", h("h3", title), h("span.hint", caption)), picture);
}
