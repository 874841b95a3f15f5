// Bringing in tests from other systems.

import { get, post, upload } from "../lib/api.js";
import { fill, h, redrawn } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { isTesting, keepLoaded, live } from "../lib/live.js";
import { button } from "../widgets/button.js";
import { filePicker } from "../widgets/file-picker.js";
import { input, numberInput, valuesOf } from "../widgets/form.js";
import { importReport } from "../widgets/import-report.js";
import { card } from "../widgets/layout.js";
import { notice } from "../widgets/notice.js";

const UPLOADS_AT_ONCE = 4;
const POLL_MS = 300;
const MEGABYTE = 2 ** 20;

export async function importing(_query, signal) {
  const [progress, trouble, outcome] = [progressCard(), h("div.stack"), h("div.stack")];
  const showReport = redrawn(outcome, (job) => job && importReport(job));
  let limits, timer;
  const reload = await keepLoaded(
    signal,
    () => get("import"),
    ({ job, ...state }) => {
      ({ limits } = state);
      showReport(job?.phase === "done" && job);
      clearTimeout(timer);
      if (job?.phase === "reading") {
        progress.show(...readingProgress(job.progress ?? {}));
        timer = setTimeout(() => reload(), POLL_MS);
      } else if (job?.phase !== "receiving") progress.hide();
    },
  );
  const options = h(
    "form.stack",
    { onsubmit: (event) => event.preventDefault() },
    input("Put this before every patient ID", "id_prefix", {
      hint: "Keeps a study’s numbering apart from the clinic’s.",
    }),
    numberInput("Age in years, for tests that give none", "age", {
      hint: "Without an age, a test shows its thresholds only.",
    }),
    numberInput("Months between visits, where they have numbers and no dates", "visit_months", {
      hint: "To add or correct either of these, import the same files again.",
    }),
  );
  async function send(files) {
    const holdPage = (event) => event.preventDefault(); // the copying is the one part that lives in the page
    addEventListener("beforeunload", holdPage);
    fill(trouble);
    try {
      await sendFiles(files, limits, valuesOf(options), (done) =>
        progress.show(`Copying ${count(files.length, "file")}`, done / files.length),
      );
    } catch (error) {
      progress.hide();
      fill(trouble, notice("bad", error.message));
    }
    removeEventListener("beforeunload", holdPage);
  }
  const formats =
    "DICOM visual fields, Humphrey XML, Octopus EyeSuite, visualFields, UWHVF and opiApp files. Importing a test twice adds nothing.";
  return h(
    "div.page.narrow",
    h("h1", "Import past tests"),
    filePicker(
      send,
      h("p.muted", formats),
      h("p.hint", `Up to ${count(limits.files, "file")} at a time, each up to ${limits.file_mb} MB.`),
    ),
    h("details", h("summary", "Options"), options),
    trouble,
    progress.element,
    outcome,
  );
}

async function sendFiles(files, limits, answers, showProgress) {
  if (!files.length) throw new Error("There are no files in what you chose.");
  if (files.length > limits.files)
    throw new Error(`One import takes up to ${count(limits.files, "file")}. Import the folder in parts.`);
  showProgress(0);
  const job = await post("import/open");
  const unsent = [];
  const queue = files.values();
  let done = 0;
  async function sendSome() {
    for (const { name, file } of queue) {
      const leaveOut = (reason) => unsent.push({ file: name, text: `${file.name}: ${reason}` });
      if (file.size > limits.file_mb * MEGABYTE) leaveOut(`it is larger than the limit of ${limits.file_mb} MB.`);
      else if (await isReadable(file)) await upload("import/file", { job, name }, file);
      else leaveOut("it cannot be read. Is it open in another program?");
      showProgress(++done);
    }
  }
  await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, sendSome));
  await post("import/read", { job, answers, unsent });
}

function readingProgress({ files_done = 0, files_total = 1, tests_read = 0 }) {
  const reading = `Reading file ${files_done + 1} of ${files_total}: ${count(tests_read, "test")} so far`;
  return [isTesting(live) ? "Waiting for the test in progress to end." : reading, files_done / files_total];
}

function isReadable(file) {
  return file
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => true,
      () => false,
    );
}

function progressCard() {
  const [bar, words] = [h("progress", { max: 1, "aria-label": "Progress of the import" }), h("p")];
  const element = card(
    "Importing",
    bar,
    h(
      "div.spread",
      words,
      button("Cancel", () => post("import/close"), { kind: "small" }),
    ),
  );
  const hide = () => (element.hidden = true);
  function show(text, share) {
    [element.hidden, bar.value] = [false, share];
    fill(words, text);
  }
  hide();
  return { element, show, hide };
}
