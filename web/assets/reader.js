// Loads a conversation's parts as they come near, and moves through its messages.

import { all, around, one, swap, toast } from "./dom.js";
import { load } from "./server.js";

/** @typedef {{ message?: string, offset: number }} Place How far the view is below a message, or the top. */

/** A conversation of up to this many parts is loaded whole, so that the browser's own search covers it. */
const LOADED_WHOLE = 12;
const NEAR = "2500px";
const MAX_HIGHLIGHTS = 2000;

/** @type {IntersectionObserver | undefined} */
let nearness;
/** @type {WeakMap<Element, Promise<void>>} */
const loading = new WeakMap();

const scroller = () => one("#reader > .scroller") ?? one(".scroller");
const top = (/** @type {Element | null} */ element) => element?.getBoundingClientRect().top ?? 0;
const isShown = (/** @type {Element} */ element) => element.checkVisibility();

/**
 * Starts on a pane that has just been put in the document.
 * @param {Place | null} saved
 */
export async function open(saved) {
  watch();
  const target = one("#thread")?.dataset.target;
  if (saved) {
    const part = all(".part").find((it) => it.dataset.source === saved.message?.split(" ")[0]);
    if (part) await fill(part);
    const message = document.getElementById(saved.message?.split(" ")[1] ?? "");
    message?.scrollIntoView();
    scroller()?.scrollBy(0, saved.offset);
  } else if (target) {
    reveal(document.getElementById(`m-${target}`));
  }
  highlight();
}

/** @returns {Place} */
export function place() {
  const message = firstInView();
  if (!message) return { offset: scroller()?.scrollTop ?? 0 };
  const margin = parseFloat(getComputedStyle(message).scrollMarginTop);
  return { message: `${message.parentElement?.dataset.source} ${message.id}`, offset: top(scroller()) + margin - top(message) };
}

function watch() {
  nearness?.disconnect();
  const parts = all(".part");
  const onNear = (/** @type {IntersectionObserverEntry[]} */ entries) => {
    for (const { target, isIntersecting } of entries) {
      target.classList.toggle("near", isIntersecting);
      // A part that is only flown past is not fetched.
      if (isIntersecting) setTimeout(() => target.matches(".near") && fill(/** @type {HTMLElement} */ (target)).catch(toast), 20);
    }
  };
  nearness = new IntersectionObserver(onNear, { root: scroller(), rootMargin: parts.length > LOADED_WHOLE ? NEAR : "1000000px" });
  for (const part of parts) {
    part.style.setProperty("--height", `${part.dataset.height}px`);
    nearness.observe(part);
  }
}

/** @param {HTMLElement} part */
async function fill(part) {
  if (part.firstChild) return;
  const insert = (/** @type {Document} */ page) => {
    holdingStill(() => part.replaceChildren(...page.body.childNodes));
    highlight();
  };
  if (!loading.has(part)) loading.set(part, load(part.dataset.source ?? "").then(insert).finally(() => loading.delete(part)));
  await loading.get(part);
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

function firstInView() {
  const view = scroller()?.getBoundingClientRect();
  const isInView = (/** @type {Element} */ element) => {
    const box = element.getBoundingClientRect();
    return view && box.bottom > view.top + 1 && box.top < view.bottom;
  };
  return all(".part:not(:empty)").filter(isInView).flatMap((part) => all(".message", part)).find(isInView) ?? null;
}

/** @param {HTMLElement | null} target A message, or the mark of a result within its calling message. */
function reveal(target) {
  const message = around(target, ".message");
  if (!target || !message) return;
  message.classList.add("linked");
  const folds = all("details.fold", message);
  const found = matches(message);
  const holders = folds.filter((fold) => found.some((range) => fold.contains(range.startContainer)));
  const isTalk = message === target && !message.matches(".aside");
  (holders.length > 0 || isTalk ? holders : folds).forEach((fold) => fold.setAttribute("open", ""));
  focus(message);
  const first = found.find((range) => !around(range.startContainer.parentElement, "summary"));
  if (!first) return;
  // Output scrolls within its own box.
  for (const box of [around(first.startContainer.parentElement, "pre"), scroller()]) {
    const [within, outer] = [first.getBoundingClientRect(), box?.getBoundingClientRect()];
    if (outer && within.bottom > outer.bottom) box?.scrollBy(0, within.top - outer.top - outer.height / 3);
  }
}

/** Marks the words of the search in the messages. */
export function highlight() {
  CSS.highlights.set("found", new Highlight(...matches(one("#thread"))));
}

/** @param {HTMLElement | null} root */
function matches(root) {
  const typed = new URL(location.href).searchParams.get("q") ?? "";
  const terms = [...typed.matchAll(/-?"[^"]*"?|\S+/g)].map(([term]) => term).filter((term, at) => at === 0 || !/^-[^->]/.test(term));
  const words = terms.map((term) => term.replace(/^"|["*]$/g, "")).filter(Boolean);
  /** @type {Range[]} */
  const ranges = [];
  if (!root || words.length === 0) return ranges;
  const pattern = new RegExp(words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "gi");
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && ranges.length < MAX_HIGHLIGHTS) {
    for (const { index, 0: text } of walker.currentNode.nodeValue?.matchAll(pattern) ?? []) {
      const range = new Range();
      range.setStart(walker.currentNode, index);
      range.setEnd(walker.currentNode, index + text.length);
      ranges.push(range);
    }
  }
  return ranges;
}

/** @param {HTMLElement} message */
function focus(message) {
  message.focus({ preventScroll: true });
  message.scrollIntoView();
}

/** The message that keys act on: the focused one, unless it has been scrolled away. */
export function currentMessage() {
  const focused = around(document.activeElement, ".message");
  const box = focused?.getBoundingClientRect();
  return box && box.bottom > top(scroller()) && box.top < innerHeight ? focused : firstInView();
}

/**
 * Goes to the next message or prompt, forwards or back. Without `from`, it starts outside the thread.
 * @param {1 | -1} direction
 * @param {{ from: HTMLElement | null, isPrompt?: boolean }} options
 */
export async function step(direction, { from, isPrompt = false }) {
  const inOrder = (/** @type {HTMLElement[]} */ elements) => (direction > 0 ? elements : elements.reverse());
  const parts = inOrder(all(".part"));
  for (const part of parts.slice(from?.parentElement ? parts.indexOf(from.parentElement) : 0)) {
    if (isPrompt && !part.hasAttribute("data-prompts")) continue;
    await fill(part);
    const messages = inOrder(all(".message", part));
    const next = messages.slice(from ? messages.indexOf(from) + 1 : 0).find((it) => isShown(it) && (!isPrompt || it.matches(".user")));
    if (next) return focus(next);
  }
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
    if (!old?.firstChild) return part;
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
  highlight();
}
