// The chart and the calendar: each is one stop for Tab, within which the arrows move. A line below tells the amount.

import { all, around, one } from "./dom.js";

/**
 * Left and right go by column. `data-next` names the arrow that goes on within one.
 * @param {KeyboardEvent} event
 */
export function inFigure({ target, key }) {
  const [figure, link] = [around(target, "[data-next]"), around(target, "a")];
  if (!figure || !link || !/^(Arrow|Home|End)/.test(key)) return undefined;
  const [links, columns] = [all("a", figure), all("g:has(a)", figure)];
  const column = (/** @type {number} */ step) => columns[columns.findIndex((it) => it.contains(link)) + step]?.querySelector("a");
  const ends = { ArrowLeft: column(-1), ArrowRight: column(1), Home: links[0], End: links.at(-1) };
  const next = key in ends ? ends[/** @type {keyof typeof ends} */ (key)] : links[links.indexOf(link) + (key === figure.dataset.next ? 1 : -1)];
  return () => {
    if (!next) return;
    for (const it of links) it.tabIndex = it === next ? 0 : -1;
    next.focus();
  };
}

/** @param {Event} event */
export function tellAmount({ target }) {
  const [link, card] = [around(target, "[data-next] a"), around(target, ".card")];
  if (link && card) one(".readout", card)?.replaceChildren(one("title", link)?.textContent ?? "");
}
