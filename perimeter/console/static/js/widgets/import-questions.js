// What an import's files left open. Nothing is guessed: a test goes in only once its question is answered.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { EYES } from "../lib/format.js";
import { submitButton } from "./button.js";
import { checkbox, form, input, select } from "./form.js";
import { andMore, card } from "./layout.js";

const PLAIN_CHOICES = { ...EYES, dmy: "Day first", mdy: "Month first" };
const topic = ({ key }) => key.split(":")[0];

export function importQuestions({ id, questions, conflicts }) {
  const asked = [...questions.items, ...conflicts.items];
  const entries = ({ items }) => items.map((question) => entry(question, asked));
  const lacksIds = questions.items.some((question) => topic(question) === "patient" && question.suggestion);
  return form(
    (values) => submit(id, asked, values),
    questions.count > 0 &&
      card(
        "What the files do not say",
        lacksIds && checkbox("Make an ID from the name and birth date wherever I give none", "ids_from_names"),
        entries(questions),
        andMore(questions),
      ),
    conflicts.count > 0 &&
      card(
        "Two people under one ID",
        h("p.muted", "Nothing was merged. Give the ID that these tests belong under."),
        entries(conflicts),
        andMore(conflicts),
      ),
    h("div.actions.end", submitButton("Import with these answers")),
  );
}

/** Fields are named by number, as a question's key may hold dots. */
function entry(question, asked) {
  const number = asked.indexOf(question);
  const alike = asked.filter((other) => topic(other) === topic(question));
  const canShare = topic(question) !== "patient" && alike.length > 1 && alike[0] === question;
  const hint = [question.file, question.suggestion && `such as ${question.suggestion}`].filter(Boolean).join(" · ");
  const options = [["", "Choose…"], ...question.choices.map((choice) => [choice, PLAIN_CHOICES[choice] ?? choice])];
  return h(
    "div.stack.question",
    question.choices.length
      ? select(question.text, `typed.${number}`, options, { hint })
      : input(question.text, `typed.${number}`, { hint }),
    canShare && checkbox("The same for every file with this question", `share.${number}`),
  );
}

async function submit(job, asked, { typed, share = {}, ids_from_names }) {
  const given = asked.map(({ key }, number) => [key, typed[number].trim()]).filter(([, answer]) => answer);
  if (ids_from_names) given.push(["ids_from_names", true]);
  if (!given.length) throw new Error("Answer at least one question, or clear the import to leave these tests out.");
  const shared = asked.filter((_, number) => share[number]).map(({ key }) => key);
  try {
    await post("import/read", { job, answers: Object.fromEntries(given), shared });
  } catch (error) {
    const fieldOf = (key) => `typed.${asked.findIndex((question) => question.key === key)}`;
    error.fields = Object.fromEntries(Object.entries(error.fields).map(([key, text]) => [fieldOf(key), text]));
    throw error;
  }
}
