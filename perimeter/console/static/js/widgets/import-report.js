// How an import went, with the questions that its files left open.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { EYES, count, patientName } from "../lib/format.js";
import { link } from "../lib/router.js";
import { button, submitButton } from "./button.js";
import { checkbox, form, input, select } from "./form.js";
import { card } from "./layout.js";
import { notice } from "./notice.js";

const PLAIN_CHOICES = { ...EYES, dmy: "Day first", mdy: "Month first" };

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
    notice(tone, h("span", tally.filter(Boolean).join(" ")), button("Clear", () => post("import/close"), { kind: "quiet" })),
    open > 0 && questions(job),
    remarks("Not imported", job.problems),
    job.patients.count > 0 && card("Patients with new tests", h("p.actions", job.patients.items.map(patientLink)), more(job.patients)),
    remarks("Notes", job.notes),
    job.skipped.count > 0 && h("details", h("summary", `${count(job.skipped.count, "file")} without fields passed over`), remarks("Passed over", job.skipped)),
  ];
}

function questions({ id, questions, conflicts }) {
  const asked = [...questions.items, ...conflicts.items];
  const topic = ({ key }) => key.split(":")[0];
  const isShared = (question) => topic(question) !== "patient" && asked.find((other) => topic(other) === topic(question)) === question && asked.filter((other) => topic(other) === topic(question)).length > 1;
  function entry(question) {
    const number = asked.indexOf(question);
    const [label, name] = [`${question.file}: ${question.text}`, `answers.${number}`];
    const options = [["", "Choose…"], ...question.choices.map((choice) => [choice, PLAIN_CHOICES[choice] ?? choice])];
    return h(
      "div.stack.question",
      question.choices.length ? select(label, name, options) : input(label, name, { hint: question.suggestion && `Such as ${question.suggestion}` }),
      isShared(question) && checkbox("The same for every file with this question", `shared.${number}`),
    );
  }
  async function submit({ answers, shared = {} }) {
    const given = Object.entries(answers).filter(([, answer]) => answer.trim());
    if (!given.length) throw new Error("Answer at least one question, or clear the import to leave these tests out.");
    const keys = given.map(([number]) => (shared[number] ? topic(asked[number]) : asked[number].key));
    await post("import/read", { job: id, answers: Object.fromEntries(given.map(([, answer], index) => [keys[index], answer])) }).catch((error) => {
      error.fields = Object.fromEntries(Object.entries(error.fields).map(([key, text]) => [`answers.${given[keys.indexOf(key)]?.[0]}`, text]));
      throw error;
    });
  }
  return form(
    submit,
    questions.count > 0 && card("What the files do not say", questions.items.map(entry), more(questions)),
    conflicts.count > 0 && card("Two people under one ID", h("p.muted", "Nothing was merged. Give the ID that these tests belong under."), conflicts.items.map(entry), more(conflicts)),
    h("div.actions.end", submitButton("Import with these answers")),
  );
}

function remarks(title, list) {
  const folder = ({ file }) => file.slice(0, file.lastIndexOf("/") + 1);
  return list.count > 0 && card(title, h("ul", list.items.map((remark) => h("li", h("span.muted", folder(remark)), remark.text))), more(list));
}

function more({ items, count: total }) {
  return total > items.length && h("p.hint", `And ${total - items.length} more.`);
}

function patientLink(patient) {
  return h("a", { href: link("history", { patient: patient.id }) }, h("bdi", patientName(patient)));
}
