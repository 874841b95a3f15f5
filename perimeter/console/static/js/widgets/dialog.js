import { h } from "../lib/dom.js";
import { button, submitButton } from "./button.js";
import { form } from "./form.js";

/** A form in a dialog, which stays open until its action succeeds or the operator cancels. */
export function ask({ title, content, confirm, cancel = "Cancel", kind, action }) {
  const close = () => dialog.close();
  const submit = async (values) => {
    await action(values);
    close();
  };
  const actions = h("div.actions.end", button(cancel, close), submitButton(confirm, { kind, autofocus: true }));
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    form(submit, h("h2", title), content, actions),
  );
  addEventListener("hashchange", close, { once: true });
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input, select, textarea")?.focus();
}
