// Loads a conversation's parts as they come near, and takes in new ones, without moving what is in view.

import { all, one, scroller, swap, top } from "./dom.js";
import { loadFor } from "./lazy.js";
import { highlight } from "./marks.js";
import { load } from "./server.js";

/** A conversation of up to this many parts is loaded whole, so that the browser's own search covers it. */
const LOADED_WHOLE = 12;
const NEAR = "2500px";

/** @type {IntersectionObserver | undefined} */
let nearness;

export const isFilled = (/** @type {Element} */ part) => Boolean(one(".message", part));

/** Starts on the parts that are in the document. */
export function watch() {
  nearness?.disconnect();
  const parts = all(".part");
  const onNear = (/** @type {IntersectionObserverEntry[]} */ entries) => {
    for (const { target, isIntersecting } of entries) {
      target.classList.toggle("near", isIntersecting);
      // A part that is only flown past is not fetched.
      if (isIntersecting) setTimeout(() => target.matches(".near") && fill(/** @type {HTMLElement} */ (target)), 20);
    }
  };
  nearness = new IntersectionObserver(onNear, { root: scroller(), rootMargin: parts.length > LOADED_WHOLE ? NEAR : "1000000px" });
  for (const part of parts) {
    part.style.setProperty("--height", `${part.dataset.height}px`);
    nearness.observe(part);
  }
}

/** @param {HTMLElement} part */
export async function fill(part) {
  if (isFilled(part)) return;
  await loadFor(part, part.dataset.source ?? "", (messages) => {
    holdingStill(() => part.replaceChildren(...messages));
    highlight();
  });
}

/**
 * Makes a change to the thread without moving what is in view. Not every browser does that by itself.
 * @param {() => void} change
 */
function holdingStill(change) {
  const [view, anchor] = [scroller(), firstInView()];
  if (!view) return;
  const wasAtEnd = view.scrollTop > 0 && view.scrollHeight - view.scrollTop - view.clientHeight < 8;
  const before = top(anchor);
  change();
  const after = anchor && document.getElementById(anchor.id);
  if (wasAtEnd) view.scrollTo(0, view.scrollHeight);
  else if (after && Math.abs(top(after) - before) >= 1) view.scrollBy(0, top(after) - before);
}

export function firstInView() {
  const view = scroller()?.getBoundingClientRect();
  const isInView = (/** @type {Element} */ element) => {
    const box = element.getBoundingClientRect();
    return view && box.bottom > view.top + 1 && box.top < view.bottom;
  };
  return all(".part:not(:empty)").filter(isInView).flatMap((part) => all(".message", part)).find(isInView) ?? null;
}

/**
 * Takes over what is new in a later copy of the page, and keeps the parts that have not changed.
 * @param {Document} page
 */
export async function refresh(page) {
  const [thread, next] = [one("#thread"), one("#thread", page)];
  if (!one("#heading details[open]")) swap("#heading", page);
  if (!thread || !next) return;
  const known = new Map(all(".part", thread).map((part) => [part.dataset.source, part]));
  const latest = async (/** @type {HTMLElement} */ part) => {
    const old = known.get(part.dataset.source);
    if (old && old.dataset.version === part.dataset.version) return old;
    if (!old || !isFilled(old)) return part;
    part.replaceChildren(...(await load(part.dataset.source ?? "")).body.childNodes);
    for (const message of all(".message:has(details[open])", old)) {
      const folds = all(`#${message.id} details`, part);
      all("details", message).forEach((fold, at) => folds[at]?.toggleAttribute("open", fold.hasAttribute("open")));
    }
    part.classList.add("near");
    return part;
  };
  const parts = await Promise.all(all(".part", next).map(latest));
  if (!thread.isConnected || parts.every((part, at) => part === thread.children[at])) return;
  holdingStill(() => {
    // Parts that stay are not moved, which would lose the selection and the focus in them.
    [...known.values()].filter((part) => !parts.includes(part)).forEach((part) => part.remove());
    parts.forEach((part, at) => part !== thread.children[at] && thread.insertBefore(part, thread.children[at] ?? null));
    watch();
  });
}
