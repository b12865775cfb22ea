// Imports an export that is dropped on any page, or chosen in Settings.

import { toast } from "./dom.js";
import { go } from "./navigation.js";
import { succeed } from "./server.js";

const root = document.documentElement;

/** @param {FileList | null | undefined} files */
async function upload(files) {
  const [file, ...others] = files ?? [];
  if (!file) return;
  if (others.length > 0) throw new Error("Drop one file at a time. `annals import` takes several.");
  // A browser hands over a folder as a file that cannot be read.
  await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Error("Drop the export's zip. `annals import` takes a folder.")));
  root.classList.add("sending");
  try {
    toast(`Reading ${file.name}`);
    await succeed(`/settings/export?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
  } finally {
    root.classList.remove("sending");
  }
  await go(new URL("/settings", location.href));
}

/** @param {DragEvent} event */
function onDrag(event) {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  root.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") upload(event.dataTransfer.files).catch(toast);
}

export function takeUploads() {
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) document.addEventListener(type, onDrag);
  document.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement && target.id === "export") upload(target.files).catch(toast).finally(() => (target.value = ""));
  });
}
