// Files or whole folders, chosen or dropped. Each comes as `{ name, file }`, with its folders in the name.

import { h } from "../lib/dom.js";
import { button } from "./button.js";

export function filePicker(onChosen, ...explanation) {
  const chosen = (files) => onChosen(files.filter(({ name }) => !name.split("/").some((part) => part.startsWith("."))));
  function picker(label, kind, attributes) {
    const box = h("input", { type: "file", hidden: true, ...attributes });
    box.addEventListener("change", () => {
      chosen([...box.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
      box.value = "";
    });
    return [box, button(label, () => box.click(), { kind })];
  }
  const buttons = h(
    "div.actions",
    picker("Choose files", "primary", { multiple: true }),
    picker("Choose a folder", "", { webkitdirectory: true }),
  );
  const zone = h(
    "section.drop-zone",
    { "aria-label": "Files to import" },
    h("h2", "Drop files or folders here"),
    buttons,
    explanation,
  );
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("ready");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("ready"));
  zone.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("ready");
    chosen(await filesIn([...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean)));
  });
  return zone;
}

async function filesIn(entries) {
  const found = entries.map(async (entry) =>
    entry.isFile
      ? { name: entry.fullPath.slice(1), file: await new Promise((...settle) => entry.file(...settle)) }
      : filesIn(await listing(entry)),
  );
  return (await Promise.all(found)).flat();
}

/** A browser lists a folder in batches. */
async function listing(folder) {
  const [reader, entries] = [folder.createReader(), []];
  for (;;) {
    const batch = await new Promise((...settle) => reader.readEntries(...settle));
    if (!batch.length) return entries;
    entries.push(...batch);
  }
}
