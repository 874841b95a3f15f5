// Putting a filing mistake right. Nothing is deleted, and each step is kept in the test's record.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { day, patientName } from "../lib/format.js";
import { ask } from "./dialog.js";
import { input } from "./form.js";
import { empty } from "./layout.js";

const CANDIDATES = 5;

export function askToMove(test) {
  const candidates = h("fieldset.stack.candidates", { "aria-label": "Patients found" });
  async function search({ target }) {
    const text = target.value;
    const { patients } = await get("patients", { text });
    if (text !== target.value) return;
    const others = patients.filter(({ id }) => id !== test.patient).slice(0, CANDIDATES);
    fill(candidates, others.length ? others.map(candidate) : empty("Nobody else matches. Add the patient first."));
  }
  ask({
    title: "Move this test to another patient",
    content: [
      input("Find the right patient", null, { type: "search", placeholder: "Name or ID", oninput: search }),
      candidates,
      reason("Such as: wrong patient chosen from the list"),
      h(
        "p.hint",
        "The result is worked out again for that patient’s age, once their date of birth is known. A copy already sent to the PACS stays there.",
      ),
    ],
    confirm: "Move test",
    action(values) {
      if (!values.patient) throw new Error("Find the right patient and choose them.");
      return post("move", { test: test.id, ...values });
    },
  });
}

export function askToWithdraw(test) {
  const withdrawn = !test.withdrawn;
  const effect = withdrawn
    ? "It stays in the history, marked as withdrawn, and is left out of progression. You can reinstate it later. A copy already sent to the PACS stays there."
    : "It counts towards progression again.";
  ask({
    title: withdrawn ? "Withdraw this test" : "Reinstate this test",
    content: [h("p", effect), reason(withdrawn ? "Such as: wrong eye uncovered" : "")],
    confirm: withdrawn ? "Withdraw test" : "Reinstate test",
    action: (values) => post("withdraw", { test: test.id, withdrawn, ...values }),
  });
}

function reason(placeholder) {
  return input("Reason", "reason", { required: true, maxlength: 500, placeholder });
}

function candidate(patient) {
  const details = [patient.id, patient.birth_date && `born ${day(patient.birth_date)}`].filter(Boolean).join(", ");
  const choice = h("input", { type: "radio", name: "patient", value: patient.id });
  return h("label.check", choice, h("span", h("bdi", patientName(patient)), h("span.muted", ` ${details}`)));
}
