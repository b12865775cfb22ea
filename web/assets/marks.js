// Marks the words of the search in the messages that are in view, without changing their markup.

import { all, around, one, scroller } from "./dom.js";
import { matchesIn, termsOf } from "./terms.js";

/** @typedef {import("./terms.js").Match & { range: Range }} Mark */

/** A word goes on through these, as through syntax colours. Any other element parts words. */
const INLINE = "span:not(summary > *, figcaption > *), code, a, em, strong, del";

/** @type {IntersectionObserver | undefined} */
let visibility;

/** Starts again, for other words or other messages. */
export function highlight() {
  visibility?.disconnect();
  /** @type {Map<Element, Mark[]>} */
  const inView = new Map(all("#heading h1").map((title) => [title, marksIn(title)]));
  const paint = () => {
    const found = new Highlight();
    inView.forEach((marks) => marks.forEach(({ range }) => found.add(range)));
    CSS.highlights.set("found", found);
  };
  const onChange = (/** @type {IntersectionObserverEntry[]} */ entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) inView.set(target, markFolds(target));
      else inView.delete(target);
    }
    paint();
  };
  visibility = new IntersectionObserver(onChange, { root: scroller(), rootMargin: "300px" });
  for (const blocks of all("#thread .blocks")) visibility.observe(blocks);
  if (!one("#thread .blocks")) paint();
}

/**
 * Lets each fold show that it has marks inside, and returns them all.
 * @param {Element} blocks
 */
function markFolds(blocks) {
  const marks = marksIn(blocks);
  const holders = new Set(marks.map(({ range }) => around(range.startContainer, ".fold")));
  for (const fold of all(".fold", blocks)) fold.classList.toggle("has-marks", holders.has(fold));
  return marks;
}

/**
 * @param {Element} root
 * @returns {Mark[]}
 */
export function marksIn(root) {
  const terms = termsOf(new URLSearchParams(location.search));
  if (terms.length === 0) return [];
  const { text, pieces } = textOf(root);
  let first = 0;
  return matchesIn(text, terms).map((match) => {
    while (pieces[first].end <= match.start) first++;
    let last = first;
    while (pieces[last].end < match.end) last++;
    const [from, to, range] = [pieces[first], pieces[last], new Range()];
    range.setStart(from.node, from.node instanceof Text ? Math.max(0, match.start - from.start) : 0);
    range.setEnd(to.node, to.node instanceof Text ? Math.max(0, match.end - to.start) : to.node.childNodes.length);
    return { ...match, range };
  });
}

/**
 * All the text under `root`, and the stretch of it that each node stands for.
 * @param {Element} root
 */
function textOf(root) {
  /** @type {{ node: Node, start: number, end: number }[]} */
  const pieces = [];
  let text = "";
  const add = (/** @type {Node} */ node, /** @type {string} */ own) => pieces.push({ node, start: text.length, end: (text += own).length });
  const read = (/** @type {Node} */ node) => {
    if (node instanceof Text) add(node, node.data);
    if (!(node instanceof Element)) return;
    const gap = node.matches(INLINE) ? "" : "\n";
    text += gap;
    node.childNodes.forEach(read);
    text += gap;
  };
  read(root);
  // The search also finds the address behind a link, for which the link's text is marked.
  for (const link of all("a, .inert-link", root)) {
    const address = link.getAttribute("href") ?? link.title;
    if (address !== link.textContent) add(link, `\n${address}`);
  }
  return { text, pieces };
}
