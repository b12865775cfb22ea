// Replaces placeholders with what they stand for. One that fails says why, until a later try succeeds.

import { all } from "./dom.js";
import { load } from "./server.js";

/** @type {WeakMap<Element, Promise<void>>} */
const loading = new WeakMap();
/** @type {WeakMap<Element, () => Promise<void>>} */
const retries = new WeakMap();

/**
 * @param {Element} placeholder
 * @param {string} address
 * @param {(content: Node[]) => void} insert
 * @returns {Promise<void>}
 */
export function loadFor(placeholder, address, insert) {
  const succeed = (/** @type {Document} */ page) => {
    if (placeholder.isConnected) insert([...page.body.childNodes]);
  };
  const fail = (/** @type {Error} */ error) => {
    placeholder.replaceChildren(Object.assign(document.createElement("p"), { className: "notice bad not-loaded", textContent: error.message }));
    retries.set(placeholder, () => loadFor(placeholder, address, insert));
  };
  const done = loading.get(placeholder) ?? load(address).then(succeed, fail).finally(() => loading.delete(placeholder));
  loading.set(placeholder, done);
  return done;
}

/** Asks again for what is near the view and failed, as it does while the server restarts. */
export const retry = () => Promise.all(all(".near:has(> .not-loaded)").map((placeholder) => retries.get(placeholder)?.()));

const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (target.classList.toggle("near", isIntersecting)) void expand(target);
    }
  },
  { rootMargin: "400px" },
);

/** Has each `.lazy` in the document loaded once it comes near. */
export function watchLazy() {
  nearness.disconnect();
  all(".lazy").forEach((placeholder) => nearness.observe(placeholder));
}

/** @param {Element} placeholder A `.lazy`. */
export function expand(placeholder) {
  return loadFor(placeholder, placeholder.getAttribute("data-lazy") ?? "", (content) => {
    placeholder.replaceWith(...content);
    document.dispatchEvent(new Event("expanded"));
  });
}
