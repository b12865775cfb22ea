// Opens a conversation at the words that a link means, and moves through its messages.

import { all, around, one, scroller, top } from "./dom.js";
import { marksIn } from "./marks.js";
import { richest } from "./terms.js";
import { fill, firstInView, isFilled } from "./thread.js";

/** Goes to the message that the server chose for the address, or else to the top, and takes the keyboard there. */
export function open() {
  const fields = new URLSearchParams(location.search);
  const id = one("#thread")?.dataset.target;
  const message = around(document.getElementById(`m-${id}`), ".message");
  if (!id || !message) return scroller()?.focus({ preventScroll: true });
  if (fields.has("at")) return reveal(message, id);
  focus(message);
  const call = all("a.subagent", message).find((link) => link.getAttribute("href") === `/c/${fields.get("call")}`);
  call?.classList.add("linked");
  call?.scrollIntoView({ block: "nearest" });
}

/**
 * Unfolds what message `id` holds, and scrolls to its best marks.
 * @param {HTMLElement} message Itself, or the one that shows its results.
 * @param {string} id
 */
function reveal(message, id) {
  const calls = all(`.result[data-of="${id}"]`).flatMap((result) => all(".blocks > *", result.parentElement ?? message)[Number(result.dataset.block)] ?? []);
  const own = message.id === `m-${id}` ? all(".blocks", message) : [];
  const groups = [...own, ...calls].map(marksIn);
  // A call and its result are two messages in one fold, whose summary only repeats them.
  const rank = (/** @type {import("./marks.js").Mark} */ { range: { startContainer: node } }) => {
    if (around(node, "summary")) return 0;
    const isResult = Boolean(around(node, ".tool-call .output"));
    return isResult === calls.some((call) => call.contains(node)) ? 2 : 1;
  };
  const choices = [2, 1, 0].flatMap((wanted) => groups.map((marks) => richest(marks.filter((mark) => rank(mark) === wanted))));
  const best = choices.reduce((best, marks) => (marks.length > best.length ? marks : best), []).map((mark) => mark.range);

  const shown = around(best[0]?.startContainer, ".message") ?? message;
  shown.classList.add("linked");
  const unmarked = own.length === 0 ? calls : all(".aside .fold", message);
  const folds = all("details", shown).filter((fold) => best.some((range) => fold.contains(range.startContainer)));
  (best.length > 0 ? folds : unmarked).forEach((fold) => fold.setAttribute("open", ""));
  focus(shown);
  if (best.length > 0) best.toReversed().forEach(scrollTo);
  else calls[0]?.scrollIntoView({ block: "nearest" });
}

/**
 * Code, tables, output and long prompts scroll in boxes of their own, and each box around `range` has to.
 * @param {Range} range
 */
function scrollTo(range) {
  for (let box = around(range.startContainer, "*"); box && box.id !== "reader"; box = box.parentElement) {
    const [inner, outer] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    const { overflowX, overflowY } = getComputedStyle(box);
    // The last lines of a box are no place to start reading.
    const isOffY = overflowY === "auto" && (inner.top < outer.top || inner.bottom > outer.top + box.clientHeight * 0.8);
    const isOffX = overflowX === "auto" && (inner.left < outer.left || inner.right > outer.left + box.clientWidth);
    box.scrollBy(isOffX ? inner.left - outer.left - Math.max(0, box.clientWidth - inner.width) / 2 : 0, isOffY ? inner.top - outer.top - box.clientHeight / 3 : 0);
  }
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
    if (!isFilled(part)) return part.scrollIntoView({ block: "nearest" });
    const messages = inOrder(all(".message", part));
    const next = messages.slice(from ? messages.indexOf(from) + 1 : 0).find((it) => it.checkVisibility() && (!isPrompt || it.matches(".user")));
    if (next) return focus(next);
  }
}
