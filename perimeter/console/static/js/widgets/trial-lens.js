// The lens to put in the holder: suggested from the prescription, and recorded as the operator leaves it.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { lens } from "../lib/format.js";
import { link } from "../lib/router.js";
import { input } from "./form.js";
import { lensFields } from "./lens-fields.js";

export function trialLens(patient) {
  const advice = h("div");
  const fields = h("fieldset", { "aria-label": "Lens used" });
  let latest;
  async function show(eye, age_years) {
    fill(advice);
    fill(fields); // the other eye's lens must not be recorded for this one
    const mine = (latest = get("trial-lenses", { patient: patient.id, age_years }).catch(() => ({})));
    const suggested = (await mine)[eye];
    if (mine !== latest) return;
    const basis = suggested
      ? `From the distance prescription ${lens(patient.prescription[eye], "Plano")} and the age, for a bowl at about 30 cm. If you use another lens, enter it here.`
      : [
          h("a", { href: link("details", { patient: patient.id }) }, "Add the prescription"),
          " to have the lens worked out, or enter the lens that you use.",
        ];
    fill(
      advice,
      h("p.muted", "Trial lens"),
      h("p.lens", suggested ? lens(suggested) : "Not known"),
      h("p.hint", basis),
    );
    fill(fields, lensFields("lens", suggested), input("Visual acuity (optional)", "acuity", { maxLength: 20 }));
  }
  return { element: [advice, fields], show };
}
