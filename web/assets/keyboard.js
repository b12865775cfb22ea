// The keys, as the `?` dialog lists them.

import { all, around, one, scroller, toast } from "./dom.js";
import { inFigure } from "./figures.js";
import { go } from "./navigation.js";
import { currentMessage, step } from "./reader.js";

const SECTIONS = { 1: "/", 2: "/usage", 3: "/archive", 4: "/settings", d: "/digest" };

/** @type {Record<string, () => unknown>} */
const KEYS = {
  "/": search,
  "]": () => nextRow(1)?.click(),
  "[": () => nextRow(-1)?.click(),
  j: () => step(1, { from: currentMessage() }),
  k: () => step(-1, { from: currentMessage() }),
  n: () => step(1, { from: currentMessage(), isPrompt: true }),
  p: () => step(-1, { from: currentMessage(), isPrompt: true }),
  g: () => step(1, { from: null }),
  G: () => step(-1, { from: null }),
  e: unfold,
  o: () => currentMessage()?.querySelector("a.view-original")?.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true })),
  f: () => one("#only-talk")?.click(),
  t: () => one("#switch-theme")?.click(),
  "?": () => one("#show-shortcuts")?.click(),
  ...Object.fromEntries(Object.entries(SECTIONS).map(([key, path]) => [key, () => one(`#sections a[href="${path}"]`)?.click()])),
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  // Some layouts need AltGr or Option for the brackets.
  const isChord = event.metaKey || ((event.ctrlKey || event.altKey) && !"[]".includes(event.key));
  if (isChord || event.isComposing || one("dialog[open]")) return;
  const action = inList(event) ?? inFigure(event) ?? (event.key === "Escape" ? leave : outsideFields(event));
  if (!action) return;
  event.preventDefault();
  Promise.resolve(action()).catch(toast);
}

/** @param {KeyboardEvent} event */
function outsideFields({ target, key }) {
  return around(target, "input:not([type=checkbox], [type=radio]), textarea, select") ? undefined : KEYS[key];
}

/** @param {KeyboardEvent} event */
function inList({ target, key }) {
  if (!around(target, "#q, #results") || !["ArrowDown", "ArrowUp"].includes(key)) return undefined;
  const stops = all("#q, #results a.row");
  return () => stops[stops.findIndex((stop) => stop === target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
}

/** @param {1 | -1} direction */
function nextRow(direction) {
  const rows = all("#results a.row");
  return rows[rows.findIndex((row) => row.ariaCurrent) + direction];
}

export async function search() {
  if (!one("#q")?.checkVisibility()) await go(new URL(one("#q") ? `/${location.search}` : "/", location.href));
  const box = one("#q");
  if (box instanceof HTMLInputElement) box.select();
  box?.focus();
}

function unfold() {
  const message = currentMessage();
  const folds = message ? all("details.fold", message) : [];
  const isAnyClosed = folds.some((fold) => !fold.hasAttribute("open"));
  folds.forEach((fold) => fold.toggleAttribute("open", isAnyClosed));
}

function leave() {
  const menu = one("details.menu[open]");
  menu?.removeAttribute("open");
  (menu ? one("summary", menu) : scroller())?.focus();
}
