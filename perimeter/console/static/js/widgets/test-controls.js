// The operator's commands. The server's table of stages says which are live.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "./button.js";
import { ask } from "./dialog.js";

export function testControls(test) {
  const send = (command) => post("command", { test, command });
  const control = (command, label, key, kind = "") =>
    button(label, () => send(command), { key, kind: `large ${kind}` });
  const buttons = {
    pause: control("pause", "Pause", "Space", "primary"),
    resume: control("resume", "Resume", "Space", "primary"),
    practice: control("practice", "Practice", "P"),
    fovea: control("fovea", "Fovea", "F"),
    skip: control("skip", "Go on to the test", "G"),
    stop: button("Stop", () => confirmStop(send), { key: "S", kind: "large danger" }),
  };
  const element = h(
    "div.actions.test-controls",
    { role: "group", "aria-label": "Test controls" },
    Object.values(buttons),
  );
  function show({ commands, ended }) {
    element.hidden = ended;
    for (const [command, element] of Object.entries(buttons)) element.disabled = !commands.includes(command);
    buttons.pause.hidden = !buttons.resume.disabled;
    buttons.resume.hidden = buttons.resume.disabled;
    buttons.skip.hidden = buttons.skip.disabled;
  }
  return { element, show };
}

function confirmStop(send) {
  ask({
    title: "Stop this test?",
    content: h("p", "The answers so far are kept, and the test can be resumed later."),
    confirm: "Stop the test",
    cancel: "Keep testing",
    kind: "danger",
    action: () => send("stop"),
  });
}
