// How an import went.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, patientName } from "../lib/format.js";
import { link } from "../lib/router.js";
import { button } from "./button.js";
import { importQuestions } from "./import-questions.js";
import { andMore, card } from "./layout.js";
import { notice } from "./notice.js";

export function importReport(job) {
  const open = job.questions.count + job.conflicts.count;
  const tone = job.failure || job.problems.count ? "bad" : open || !(job.added || job.duplicates) ? "warn" : "good";
  const tally = [
    `${count(job.added, "test")} added from ${count(job.files, "file")}.`,
    job.duplicates > 0 && `${job.duplicates} already here.`,
    job.problems.count > 0 && `${count(job.problems.count, "problem")}.`,
    open > 0 && `${count(open, "question")} to answer.`,
    job.failure,
  ];
  return [
    notice(
      tone,
      h("span", tally.filter(Boolean).join(" ")),
      button("Clear", () => post("import/close"), { kind: "quiet" }),
    ),
    open > 0 && importQuestions(job),
    remarks("Not imported", job.problems),
    job.patients.count > 0 &&
      card("Patients with new tests", h("p.actions", job.patients.items.map(patientLink)), andMore(job.patients)),
    remarks("Notes", job.notes),
    job.skipped.count > 0 &&
      h(
        "details",
        h("summary", `${count(job.skipped.count, "file")} without fields passed over`),
        remarks("Passed over", job.skipped),
      ),
  ];
}

function remarks(title, list) {
  const folder = ({ file }) => file.slice(0, file.lastIndexOf("/") + 1);
  return (
    list.count > 0 &&
    card(
      title,
      h(
        "ul",
        list.items.map((remark) => h("li", h("span.muted", folder(remark)), remark.text)),
      ),
      andMore(list),
    )
  );
}

function patientLink(patient) {
  return h("a", { href: link("history", { patient: patient.id }) }, h("bdi", patientName(patient)));
}
