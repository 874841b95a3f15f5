// One patient's tests, an eye to a column.

import { get } from "../lib/api.js";
import { h, redrawn } from "../lib/dom.js";
import { EYES, fixed, signed, testDate } from "../lib/format.js";
import { keepLoaded, live } from "../lib/live.js";
import { link } from "../lib/router.js";
import { button, linkButton } from "../widgets/button.js";
import { empty, linkRow, table } from "../widgets/layout.js";
import { badge } from "../widgets/notice.js";
import { askToExport } from "../widgets/outgoing.js";
import { patientBanner } from "../widgets/patient-banner.js";
import { resumeButton } from "../widgets/resume.js";
import { canResume, standingBadges } from "../widgets/stages.js";

export async function history({ patient }, signal) {
  const page = h("div.page");
  await keepLoaded(signal, () => get("history", { patient }), redrawn(page, content));
  return page;
}

function content({ patient, tests }) {
  const about = { patient: patient.id };
  const actions = h(
    "div.actions",
    linkButton("Edit details", link("details", about)),
    tests.length > 0 && button("Export", () => askToExport(about, [...new Set(tests.map((test) => test.pattern))])),
    linkButton("New test", link("setup", about), { kind: "primary", key: "N" }),
  );
  const columns = Object.keys(EYES).map((eye) =>
    eyeColumn(
      { ...about, eye },
      tests.filter((test) => test.eye === eye),
    ),
  );
  return [patientBanner(patient, {}, actions), h("div.columns.even", columns)];
}

function eyeColumn(about, tests) {
  const name = EYES[about.eye];
  const toProgression = linkButton("Progression", link("progression", about), {
    kind: "small",
    "aria-label": `Progression of the ${name.toLowerCase()}`,
  });
  return h(
    "section.card",
    { "aria-label": name },
    h("div.spread.eye-heading", h(`h2.toned.${about.eye}`, name), tests.length > 1 && toProgression),
    tests.length ? table(["Date", "Test", "MD (dB)", "VFI", ""], tests.map(testRow)) : empty("No tests of this eye."),
  );
}

function testRow(test) {
  const element = linkRow(
    test.status === "running" && test.id === live.test?.id ? link("test") : link("result", { test: test.id }),
    h("span.unbroken", testDate(test)),
    [test.pattern, test.strategy].filter(Boolean).join(" "),
    test.md_db != null && signed(test.md_db),
    test.vfi_percent != null && `${fixed(test.vfi_percent)}%`,
    h(
      "div.actions.end",
      standingBadges(test),
      test.warnings.length > 0 && badge("warn", "Unreliable"),
      test.note && h("span", { title: test.note }, badge("plain", "Note")),
      canResume(test) && resumeButton(test.id, { kind: "small" }),
    ),
  );
  element.classList.toggle("set-aside", test.withdrawn);
  return element;
}
