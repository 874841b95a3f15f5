// The six plots of a single field, in the printout's order of reading, and the Bebie curve.

import { h, svg } from "../lib/dom.js";
import { fixed } from "../lib/format.js";
import { chart } from "./chart.js";
import { enlargeable } from "./dialog.js";
import { drawnField, probability, shaded } from "./field-plot.js";
import { empty, figure, legend } from "./layout.js";

export function resultPlots(eye, readings, analysis) {
  const plot = (title, locations, look) =>
    figure(
      title,
      locations.length
        ? enlargeable(title, drawnField(eye, readings, title, locations, look))
        : empty("Not shown for this test"),
    );
  const thresholds = [
    plot("Thresholds (dB)", readings, ({ text, state }) => ({ text, kind: `number ${state}` })),
    plot("Grey scale", readings, shaded),
  ];
  if (analysis.thresholds_only) return h("div.result-plots.two", thresholds);
  const total = analysis.locations;
  const pattern = total.filter((spot) => spot.pd_db != null);
  return h(
    "div.result-plots",
    thresholds,
    plot("Total deviation (dB)", total, (spot) => deviation(spot.td_db, spot.td_p)),
    plot("Total deviation, probability", total, (spot) => probability(spot.td_p)),
    plot("Pattern deviation (dB)", pattern, (spot) => deviation(spot.pd_db, spot.pd_p)),
    plot("Pattern deviation, probability", pattern, (spot) => probability(spot.pd_p)),
  );
}

export function resultKey(readings, analysis) {
  const has = (state) => readings.some((reading) => reading.state === state);
  const levels = analysis.thresholds_only ? [] : [0.05, 0.02, 0.01, 0.005];
  return legend(
    levels.map((p) => [probability(p).kind, `p < ${100 * p}%`]),
    has("not-seen") && "< not seen at the brightest",
    has("estimated") && "( ) estimated, not tested",
    has("not-measured") && "× not measured",
  );
}

export function bebieCurve({ td_db, low_db, median_db, high_db }) {
  const ranked = (values) => values.map((db, index) => [index + 1, db]);
  const axes = {
    x: { range: [1, td_db.length], label: "Locations from best to worst; the band holds 90% of healthy eyes" },
    y: { range: [Math.min(-20, ...td_db) - 1, Math.max(10, ...td_db)] },
  };
  return chart({ title: "Bebie curve", width: 420, height: 190, ...axes }, (scale) => [
    svg("path.band", { d: scale.path([...ranked(high_db), ...ranked(low_db).reverse()]) }),
    svg("path.line.plain.thin", { d: scale.path(ranked(median_db)) }),
    svg("path.line.info", { d: scale.path(ranked(td_db)) }),
  ]);
}

function deviation(db, p) {
  return { text: fixed(db), kind: p < 1 ? "number flagged" : "number" };
}
