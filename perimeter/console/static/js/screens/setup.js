// Choosing and checking everything before a test starts.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { EYES, otherEye } from "../lib/format.js";
import { isTesting, watch } from "../lib/live.js";
import { go, link } from "../lib/router.js";
import { begin } from "../lib/sittings.js";
import { submitButton } from "../widgets/button.js";
import { deviceChoice } from "../widgets/device-choice.js";
import { checkbox, form, numberInput, segments, select } from "../widgets/form.js";
import { card } from "../widgets/layout.js";
import { notice } from "../widgets/notice.js";
import { eyeSign, patientBanner } from "../widgets/patient-banner.js";
import { strategyChoice } from "../widgets/strategy-choice.js";
import { trialLens } from "../widgets/trial-lens.js";

export async function setup(query, signal) {
  const choices = await get("setup", { patient: query.patient });
  const { patient, last, carried_over: carried } = choices;
  const firstEye = query.eye in EYES ? query.eye : "OD";
  const [sign, cover] = [h("div"), h("p.instruction")];
  const lens = trialLens(patient);
  const strategy = strategyChoice(choices);
  const start = submitButton("Start", { kind: "primary large", autofocus: true });
  const busy = notice("warn", h("span", "A test is in progress. ", h("a", { href: link("test") }, "Go to it")));

  async function submit(values) {
    const wishes = { patient: patient.id, ...values, ...strategy.uploaded() };
    const test = await begin("start", wishes, ({ findings, ended }) => findings || ended);
    if (signal.aborted) return;
    if (test.findings) go("test");
    else throw new Error(test.message || "The test was cancelled before it began.");
  }

  function showEye() {
    const { eye, age_years: age } = element.elements;
    fill(sign, eyeSign(eye.value));
    fill(start, `Start ${EYES[eye.value].toLowerCase()}`);
    fill(cover, "Cover the ", h("strong", EYES[otherEye(eye.value)].toLowerCase()), ", and align the ", h("strong", EYES[eye.value].toLowerCase()), ".");
    history.replaceState(null, "", link("setup", { patient: patient.id, eye: eye.value }));
    strategy.clearInputs();
    return lens.show(eye.value, age?.value || null);
  }

  const eyeCard = card(
    "Eye and trial lens",
    segments("Eye to test", "eye", Object.entries(EYES), { value: firstEye, onchange: showEye }),
    !patient.birth_date && numberInput("Age in years", "age_years", { value: carried.age_years, required: true, min: 0, max: 125, onchange: showEye, hint: "This patient has no date of birth on record." }),
    lens.element,
  );
  const testCard = card(
    "Test",
    select("Pattern", "pattern", choices.patterns.map((name) => [name, name]), { value: last.pattern }),
    strategy.element,
    checkbox("Begin with practice", "practice", { checked: last.practice }),
    checkbox("Measure the fovea first", "fovea", { checked: last.fovea }),
    checkbox("Check fixation at the blind spot", "blind_spot_checks", { checked: carried.blind_spot_checks ?? true }),
    strategy.settings,
  );
  const element = form(submit, h("div.setup", eyeCard, testCard, card("Device", deviceChoice(choices, signal))), h("div.actions.start-bar", cover, start));
  await showEye();
  watch(signal, (state) => (busy.hidden = !isTesting(state) || Boolean(element.ariaBusy)));
  return h("div.page", patientBanner(patient, {}, sign), busy, element);
}
