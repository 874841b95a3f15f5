// The test in progress.

import { h, redrawn } from "../lib/dom.js";
import { live, watch } from "../lib/live.js";
import { link, refresh, replace } from "../lib/router.js";
import { fieldPlot, shaded } from "../widgets/field-plot.js";
import { empty } from "../widgets/layout.js";
import { badge } from "../widgets/notice.js";
import { eyeSign, patientBanner } from "../widgets/patient-banner.js";
import { gazeStrip, responseStrip } from "../widgets/strips.js";
import { testControls } from "../widgets/test-controls.js";
import { alerts, progressCard, reliabilityCard } from "../widgets/test-status.js";

export async function test(_query, signal) {
  if (!live.test)
    return h(
      "div.page.narrow",
      empty("No test is in progress here."),
      h("p.empty", h("a", { href: link("patients") }, "Find a patient")),
    );
  const { id, eye } = live.test;
  const [banner, trouble, reliability, strips] = [h("div"), h("div.stack"), h("div.stack"), h("div.across.apart")];
  const [field, progress, controls] = [liveField(eye), progressCard(), testControls(id)];
  const showBanner = redrawn(banner, ({ patient, ageYears, simulated }) =>
    patientBanner(patient, { ageYears, badges: simulated && badge("info", "Simulated") }, eyeSign(eye)),
  );
  const showTrouble = redrawn(trouble, alerts);
  const showReliability = redrawn(reliability, reliabilityCard);
  const showStrips = redrawn(strips, (traces) => traces && [responseStrip(traces), gazeStrip(traces)]);

  watch(signal, ({ test }) => {
    if (test.id !== id) return refresh();
    if (["complete", "stopped"].includes(test.stage)) return replace("result", { test: id });
    const { patient, stage, message, warnings, findings } = test;
    showBanner({ patient, ageYears: findings?.age_years, simulated: findings?.simulated });
    showTrouble({ id, eye, patient: patient.id, stage, message, warnings });
    showReliability(findings && { rates: findings.reliability, exceeded: findings.exceeded });
    showStrips(findings?.traces);
    [field, progress, controls].forEach((part) => part.show(test));
  });

  const sidebar = h("div.stack.sidebar", trouble, progress.element, reliability);
  return h(
    "div.page.fitted",
    banner,
    h("div.columns.live", h("section.card", { "aria-label": "Field" }, field.element, strips), sidebar),
    controls.element,
  );
}

function liveField(eye) {
  const element = h("div.live-field");
  let plot, layoutSize;
  function show({ findings, stimulus, stage }) {
    if (!findings) return;
    const { readings } = findings;
    if (readings.length !== layoutSize) {
      [plot, layoutSize] = [fieldPlot(eye, readings, "The field so far", { sides: true }), readings.length];
      element.replaceChildren(plot.element);
    }
    plot.draw(readings, (reading) => ({ ...shaded(reading), text: reading.db == null ? "·" : reading.text }));
    plot.point(stimulus?.kind !== "false-positive" && stimulus);
    element.classList.toggle("resting", stage !== "testing");
  }
  return { element, show };
}
