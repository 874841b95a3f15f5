// Backups, and the paper that printouts are made for.

import { get, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, moment } from "../lib/format.js";
import { submitButton } from "../widgets/button.js";
import { form, input, segments } from "../widgets/form.js";
import { card, facts } from "../widgets/layout.js";
import { notice, toast } from "../widgets/notice.js";

export async function settings() {
  const { home, paper, backup } = await get("settings");
  const choosePaper = ({ target }) =>
    post("paper", { paper: target.value }).catch((error) => toast("bad", error.message));
  return h(
    "div.page.narrow",
    h("h1", "Backup and paper"),
    backupCard(backup),
    card("Printouts", segments("Paper size", "paper", ["A4", "Letter"], { value: paper, onchange: choosePaper })),
    card("About", facts([["Data folder", home]]), h("p.muted", "Perimeter is not a certified medical device.")),
  );
}

function backupCard(last) {
  const outcome = h(
    "div",
    last
      ? notice("info", `The last backup from here was on ${moment(last.at)}.`)
      : notice("warn", "No backup has been made from here yet."),
  );
  async function backUp(values) {
    const made = await post("backup", values);
    fill(
      outcome,
      notice("good", `Backed up ${count(made.tests, "test")} of ${count(made.patients, "patient")} to ${made.path}`),
    );
  }
  const hint = "Its whole path, such as E:\\Backups. Choose another drive, and keep it as safe as any patient record.";
  return card(
    "Backup",
    h("p.muted", "A backup copies every patient and test into one new file. It is safe to make while a test runs."),
    form(
      backUp,
      input("Folder to back up to", "folder", { value: last?.folder, required: true, spellcheck: "false", hint }),
      outcome,
      h("div.actions.end", submitButton("Back up now")),
    ),
  );
}
