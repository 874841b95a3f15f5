// A test's note, saved as it is typed, and at once if the operator leaves or closes the page.

import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { field, markProblem } from "./form.js";

const REST_MS = 500;

export function noteEditor(test, signal) {
  const box = h("textarea", { rows: 2, maxlength: 10_000, dir: "auto", oninput: saveSoon, onblur: save });
  const element = field("Note", box);
  const status = element.querySelector(".hint");
  let stored = "";
  let timer;

  function saveSoon() {
    fill(status);
    clearTimeout(timer);
    timer = setTimeout(save, REST_MS);
  }

  async function save() {
    const note = box.value;
    if (note === stored) return;
    try {
      await post("note", { test, note }, { keepalive: true });
      stored = note;
      markProblem(box, "");
      fill(status, "Saved. It is printed with the result.");
    } catch (error) {
      markProblem(box, `Not saved. ${error.message}`);
    }
  }

  /** Another tab's note shows here, unless that would overwrite what is being typed. */
  function show(note) {
    if (box.value !== stored || (document.hasFocus() && document.activeElement === box)) return;
    box.value = note;
    stored = box.value;
  }

  addEventListener("pagehide", save, { signal });
  signal.addEventListener("abort", save);
  return { element, show };
}
