// The charts and maps of the progression screen. Each is left out when the tests cannot support it.

import { h, svg } from "../lib/dom.js";
import { fixed, sentence, testDate } from "../lib/format.js";
import { chart, rangeOf } from "./chart.js";
import { drawnField } from "./field-plot.js";
import { card, legend } from "./layout.js";

const SIZE = { width: 420, height: 220 };
const MS_A_YEAR = 365.25 * 24 * 3600 * 1000;
const EVENT_MARKS = {
  none: ["unflagged", "·"],
  once: ["p5", "1"],
  twice: ["p1", "2"],
  thrice: ["p05", "3"],
  "too-damaged": ["number", "×"],
};

export function trendChart(result) {
  const title = `${sentence(result.measure)} (dB)`;
  const key = legend([
    ["stroke plain dashed", "least squares"],
    ["stroke info", "Bayesian"],
    ["hollow", "not used"],
    ...(result.visits.some((visit) => visit.change) ? [["stroke warn dashed", "new set-up"]] : []),
  ]);
  return trend(title, result.visits, "value_db", { ols_db: ".plain.dashed", bayes_db: ".info" }, 6, key);
}

export function vfiChart(result) {
  return trend(
    "VFI (%)",
    result.visits,
    "vfi",
    { vfi_fitted: ".plain.dashed" },
    20,
    legend([["stroke plain dashed", "least squares"]]),
  );
}

export function posteriorChart({ bayes: { curves, low, high } }) {
  if (!curves) return null;
  const curve = (densities) => curves.rates.map((rate, index) => [rate, densities[index]]);
  const axes = {
    x: { range: [Math.min(-2.5, low - 0.5), Math.max(1.5, high + 0.5)], label: "Rate of change (dB a year)" },
    y: { range: [0, 1.08 * Math.max(...curves.posterior, ...curves.prior, ...curves.likelihood)], ticks: [] },
  };
  const picture = chart({ title: "How likely each rate is", ...SIZE, ...axes }, (scale) => [
    svg("path.band.info", {
      d: scale.path([[curves.rates[0], 0], ...curve(curves.posterior), [curves.rates.at(-1), 0]]),
    }),
    [-1, -0.5].map((rate) =>
      svg("path.line.thin.warn.dashed", {
        d: scale.path([
          [rate, 0],
          [rate, axes.y.range[1]],
        ]),
      }),
    ),
    svg("path.line.thin.plain", { d: scale.path(curve(curves.prior)) }),
    svg("path.line.plain.dashed", { d: scale.path(curve(curves.likelihood)) }),
    svg("path.line.info", { d: scale.path(curve(curves.posterior)) }),
  ]);
  return card(
    "How likely each rate is",
    picture,
    legend([
      ["stroke plain", "prior"],
      ["stroke plain dashed", "these tests"],
      ["stroke info", "posterior"],
    ]),
  );
}

export function slopeMap({ eye, pointwise }) {
  if (!pointwise.length) return null;
  const look = ({ slope, change, never_seen }) => ({
    text: never_seen ? "×" : fixed(slope, 1),
    kind: { worsening: "p1", improving: "better" }[change] ?? "number",
  });
  const title = "Change at each location (dB a year)";
  return card(
    title,
    drawnField(eye, pointwise, title, pointwise, look),
    legend(
      [
        ["p1", "worsening"],
        ["better", "improving"],
      ],
      "× never seen",
    ),
  );
}

export function eventMap({ eye, events, visits }) {
  const latest = events.follow_ups.at(-1);
  if (!latest) return null;
  const look = ({ mark, change_db }) => ({
    kind: EVENT_MARKS[mark][0],
    text: EVENT_MARKS[mark][1],
    tip: `${fixed(change_db, 1)} dB`,
  });
  return card(
    "Change from the baseline",
    h("p", `${testDate(visits.find(({ id }) => id === latest.id))}: ${latest.alert}`),
    drawnField(eye, latest.locations, "Change from the baseline", latest.locations, look),
    legend([], "1, 2, 3: tests in a row that were worse", "× too damaged to judge"),
  );
}

function trend(title, visits, measure, lines, leastSpan, key) {
  const measured = visits.filter((visit) => visit[measure] != null);
  const byDate = measured.every((visit) => visit.day);
  const time = (visit) => (byDate ? 1970 + Date.parse(visit.day) / MS_A_YEAR : visit.age_years);
  const shown = measured.filter((visit) => time(visit) != null);
  if (!shown.length) return null;
  const axes = {
    x: { range: rangeOf(shown.map(time), 2), leastStep: 1, label: byDate ? "Year" : "Age in years" },
    y: {
      range: rangeOf(
        shown.map((visit) => visit[measure]),
        leastSpan,
      ),
    },
  };
  const levels = [...new Set(shown.map((visit) => visit.level))].map((level) =>
    shown.filter((visit) => visit.included && visit.level === level),
  );
  const fitted = (group, name) =>
    group.filter((visit) => visit[name] != null).map((visit) => [time(visit), visit[name]]);
  const picture = chart({ title, ...SIZE, ...axes }, (scale) => [
    shown
      .filter((visit) => visit.change)
      .map((visit) =>
        svg(
          "path.line.thin.warn.dashed",
          { d: scale.path(axes.y.range.map((end) => [time(visit), end])) },
          svg("title", visit.change),
        ),
      ),
    Object.entries(lines).map(([name, style]) =>
      levels.map((group) => svg(`path.line${style}`, { d: scale.path(fitted(group, name)) })),
    ),
    shown.map((visit) =>
      svg(
        "circle.visit",
        { cx: scale.x(time(visit)), cy: scale.y(visit[measure]), r: 3.5, class: visit.included ? null : "hollow" },
        svg("title", `${testDate(visit)}: ${fixed(visit[measure], 1)}`),
      ),
    ),
  ]);
  return card(title, picture, key);
}
