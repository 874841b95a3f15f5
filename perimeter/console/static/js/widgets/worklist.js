// Today's patients from the modality worklist.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { patientName } from "../lib/format.js";
import { go } from "../lib/router.js";
import { button } from "./button.js";
import { card, empty, row, table } from "./layout.js";
import { notice } from "./notice.js";

export function worklist() {
  const list = h("div.stack", empty("Asking the PACS…"));
  const load = () =>
    get("worklist")
      .then(appointments, (error) => notice("warn", error.message))
      .then((content) => fill(list, content));
  load();
  return card("Today’s worklist", list, h("div.actions", button("Refresh", load, { kind: "small" })));
}

function appointments({ appointments, problems }) {
  return [
    appointments.length
      ? table(["Time", "Patient", ""], appointments.map(entry))
      : empty("Nobody is booked for today."),
    problems.map((problem) => notice("warn", problem)),
  ];
}

function entry(appointment) {
  const { patient, time, description } = appointment;
  async function choose() {
    const admitted = await post("worklist/admit", appointment);
    go("setup", { patient: admitted.id });
  }
  const name = patientName(patient);
  return row(
    h("span.unbroken", time?.slice(0, 5)),
    [h("bdi", name), h("p.hint", [patient.id, description].filter(Boolean).join(" · "))],
    button("Test", choose, { kind: "small", "aria-label": `Test ${name}` }),
  );
}
