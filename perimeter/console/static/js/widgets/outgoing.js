// The ways in which results leave the console: paper, files and the PACS.

import { address, download, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button, linkButton } from "./button.js";
import { ask } from "./dialog.js";
import { checkbox, select } from "./form.js";
import { toast } from "./notice.js";

const ONE_TEST_FORMATS = [
  ["dicom", "DICOM visual field"],
  ["dicom-pdf", "Printout as a DICOM document"],
];
const FORMATS = [
  ["csv", "Table for visualFields (CSV)"],
  ["presentations", "Every presentation (CSV)"],
  ["json", "Everything (JSON)"],
];

export function printButtons(path, query) {
  return [
    linkButton("Print", address(path, query), { key: "P", target: "_blank" }),
    button("Save PDF", () => download(path, query)),
  ];
}

/** The subject is `{ test }`, or `{ patient }` with the patterns of that patient's tests. */
export function askToExport(subject, patterns = []) {
  ask({
    title: subject.test ? "Export this test" : "Export this patient’s complete tests",
    content: [
      select("Format", "format", subject.test ? [...ONE_TEST_FORMATS, ...FORMATS] : FORMATS),
      patterns.length > 1 &&
        select("Pattern", "pattern", [["", "All"], ...patterns], { hint: "A table for visualFields holds only one." }),
      checkbox("Leave out identifying details", "anonymous"),
    ],
    confirm: "Export",
    action: (values) => download("export", { ...subject, ...values }),
  });
}

export function sendToPacs(test) {
  if (!test.simulated) return send(test);
  ask({
    title: "Send a simulated test?",
    content: h("p", "No patient was measured. Send it only to try out the PACS."),
    confirm: "Send it",
    action: () => send(test),
  });
}

async function send({ id, simulated }) {
  const { waiting } = await post("pacs/send", { test: id, allow_simulated: simulated });
  const held = waiting.find(({ test }) => test === id);
  if (held) toast("bad", `Not sent yet. ${held.error} It waits on the PACS page and will be tried again.`);
  else toast("good", "The PACS has the test.");
}
