// Moves between addresses by swapping the panes that differ, and keeps the page current.

import { all, dialog, one, swap, toast } from "./dom.js";
import * as reader from "./reader.js";
import { load, pageOf, request, succeed } from "./server.js";

/** The fields that belong to the open conversation. All others belong to the list. */
const READER_FIELDS = ["at", "tab", "branches"];
const REVISION_POLL_MS = 2000;
const PROGRESS_POLL_MS = 300;

/** The address of what is on the screen. */
let shown = new URL(location.href);
/** Ends the requests made for an address that has been left. */
let current = new AbortController();

/** @param {URL} address */
export const isConversations = (address) => /^\/(c\/[^/]+)?$/.test(address.pathname);

/**
 * @param {URL} address
 * @param {boolean} ofReader
 */
export function fieldsOf(address, ofReader) {
  return [...address.searchParams].filter(([name]) => READER_FIELDS.includes(name) === ofReader);
}

/**
 * The only pane that has to change on the way to `address`, if one will do.
 * @param {URL} address
 */
function paneFor(address) {
  if (!isConversations(address) || !one("#list")) return undefined;
  const same = (/** @type {boolean} */ ofReader) =>
    String(fieldsOf(address, ofReader).sort()) === String(fieldsOf(shown, ofReader).sort());
  if (same(false)) return "reader";
  return same(true) && address.pathname === shown.pathname ? "list" : undefined;
}

/**
 * @param {URL} address
 * @param {{ entry?: "push" | "replace" | "keep", form?: URLSearchParams }} [options]
 */
export async function go(address, { entry = "push", form } = {}) {
  current.abort();
  const { signal } = (current = new AbortController());
  const pane = form ? undefined : paneFor(address);
  const response = await (form ? succeed(address, { method: "POST", body: form, signal }) : request(address, { pane, signal }));
  const page = await pageOf(response);
  const arrived = new URL(response.url);
  if (entry === "push" && arrived.href !== location.href) {
    history.replaceState(reader.place(), "");
    history.pushState(null, "", arrived);
  } else if (entry !== "keep") {
    history.replaceState(null, "", arrived);
  }
  show(page, one(".split", page) ? pane : undefined);
  if (pane !== "list") await reader.open(entry === "keep" ? history.state : null);
}

/**
 * @param {Document} page
 * @param {string | undefined} pane
 */
function show(page, pane) {
  const address = new URL(location.href);
  const scroll = address.pathname === shown.pathname && !isConversations(address) ? one(".scroller")?.scrollTop : 0;
  shown = address;
  document.title = page.title;
  all("dialog").forEach((it) => dialog(it.id).close());
  one(".split")?.classList.toggle("reading", address.pathname !== "/");
  if (pane === "reader") {
    swap("#reader", page);
  } else if (pane === "list") {
    // The box is left in place, as the person may be typing in it.
    const [box, next] = [one("#q"), one("#q", page)];
    if (box instanceof HTMLInputElement && next instanceof HTMLInputElement) {
      box.placeholder = next.placeholder;
      if (document.activeElement !== box) box.value = next.value;
    }
    ["#filters", "#results"].forEach((selector) => swap(selector, page));
    reader.highlight();
  } else {
    ["#sections", "#main"].forEach((selector) => swap(selector, page));
    if (scroll) one(".scroller")?.scrollTo(0, scroll);
  }
  settle();
  if (pane !== "list") one("#results [aria-current]")?.scrollIntoView({ block: "nearest" });
  if (document.activeElement === document.body) one(".scroller")?.focus({ preventScroll: true });
}

const lazy = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      lazy.unobserve(target);
      load(target.getAttribute("data-lazy") ?? "").then(
        (page) => {
          target.replaceWith(...page.body.childNodes);
          settle();
        },
        (error) => Object.assign(target, { className: "notice bad", textContent: error.message }),
      );
    }
  },
  { rootMargin: "400px" },
);

/** Wires up whatever has just been put in the document. */
function settle() {
  for (const placeholder of all(".lazy:not(.watched)")) {
    placeholder.classList.add("watched");
    lazy.observe(placeholder);
  }
  for (const row of all("#results a.row")) {
    const target = new URL(row.getAttribute("href") ?? "", shown);
    const at = target.searchParams.get("at");
    const isOpen = target.pathname === shown.pathname && (!at || at === shown.searchParams.get("at"));
    row.ariaCurrent = isOpen ? "true" : null;
  }
}

/** Follows running work, and new history, for as long as the page is open. */
export async function keepCurrent() {
  for (let waited = 0; ; waited += PROGRESS_POLL_MS) {
    await new Promise((done) => setTimeout(done, PROGRESS_POLL_MS));
    if (document.hidden) continue;
    if (one("#progress")) {
      await followProgress().catch(toast);
    } else if (waited >= REVISION_POLL_MS) {
      waited = 0;
      // Nobody asked for this, so its failure is not worth a word.
      await followArchive().catch(() => {});
    }
  }
}

async function followProgress() {
  const page = await load(shown, { signal: current.signal });
  if (one("#progress", page)) swap("#progress", page);
  else show(page, undefined);
}

async function followArchive() {
  const [holder, { signal }] = [one("[data-revision]"), current];
  if (!holder || holder.dataset.revision === (await (await succeed("/revision", { signal })).text())) return;
  const page = await load(shown, { signal });
  if (!one("#list") || !one("#list", page)) return show(page, undefined);
  holder.dataset.revision = one("[data-revision]", page)?.dataset.revision;
  // Rows must not move under someone who is working through them.
  if (one("#results")?.scrollTop === 0 && !shown.searchParams.has("q")) swap("#results", page);
  settle();
  await reader.refresh(page);
}
