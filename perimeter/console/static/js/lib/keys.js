// A button with `aria-keyshortcuts` is pressed by that key, so a shortcut works exactly when its button does.

const TYPING = "textarea, select, input:not([type=radio], [type=checkbox], [type=range])";

export function listenForShortcuts() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches(TYPING)) return;
    const key = event.key === " " ? "Space" : event.key;
    const scope = document.querySelector("dialog[open]") ?? document.querySelector("main:not([inert])");
    const button = scope?.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}" i]:not(:disabled)`);
    if (!button) return;
    event.preventDefault();
    button.click();
  });
}
