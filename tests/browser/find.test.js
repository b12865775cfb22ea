// The one search box: the best conversations, then the exact hits.

import assert from "node:assert/strict";
import { test } from "node:test";

import { chat, counted, eventually, visit } from "./site.js";

/**
 * A session of its own, on this day of January.
 * @param {string} name
 * @param {number} day
 * @param {string[]} contents
 */
function session(name, day, contents) {
  const lines = chat(contents).replaceAll('"chat"', `"${name}"`).replaceAll("line-", `${name}-`).replaceAll("reply-", `${name}-reply-`);
  return { [`.claude/projects/-work-shop/${name}.jsonl`]: lines.replaceAll("2026-01-05", `2026-01-${day}`) };
}

const files = {
  ...session("early", 10, ["Zebra stripes", "One basket is enough for all of the things that we have."]),
  ...session("middle", 15, ["Guests lose things", "The basket, the basket!", "And then?", "It is merged when they sign in."]),
  ...session("late", 20, ["Apple prices", "Put them in a basket, and weigh it before you ask what they cost."]),
};

test("a vague question finds its conversation, and opens it at the passage", async (t) => {
  const { page } = await visit(t, { files });
  await page.locator("#q").fill("why did the guest's baskte not merge on signing in");
  await page.getByText("Read “baskte” as “basket”.").waitFor();
  await counted(page, "a.hit", 0);
  await counted(page, "#results .empty", 0);
  const best = page.locator("a.best").first();
  assert.equal(await best.locator(".row-title").textContent(), "Guests lose things");
  assert.deepEqual(await best.locator("mark").allTextContents(), ["merged", "sign"]);
  await best.click();
  await page.locator("#thread[data-target]").getByText("It is merged").waitFor();
  const marked = () => page.evaluate(() => [...(CSS.highlights.get("found") ?? [])].map(String));
  await eventually(async () => assert.deepEqual(await marked(), ["merged", "sign"]));
});

test("a flag in a question excludes nothing, and a heading's marks are not sought on the page", async (t) => {
  const { page } = await visit(t, { files: session("notes", 10, ["Run the checks", "## Summary of baskets"]) });
  await page.locator("#q").fill("why did the checks -race fail");
  await counted(page, "a.best", 1);
  await page.locator("#q").fill('"## Summary"');
  await page.locator("a.hit").click();
  const marked = () => page.evaluate(() => [...(CSS.highlights.get("found") ?? [])].map(String));
  await eventually(async () => assert.deepEqual(await marked(), ["Summary"]));
});

test("the chosen sort orders the best conversations and the exact hits", async (t) => {
  const { page } = await visit(t, { files });
  const titles = (/** @type {string} */ rows) => page.locator(`${rows} .row-title`).allTextContents();
  await page.locator("#q").fill("basket");
  await counted(page, "a.best", 3);
  await counted(page, "a.hit", 3);
  assert.equal((await titles("a.best"))[0], "Guests lose things");
  await page.getByText("Filter & sort").click();
  for (const [label, ...order] of [
    ["Oldest first", "Zebra stripes", "Guests lose things", "Apple prices"],
    ["Newest first", "Apple prices", "Guests lose things", "Zebra stripes"],
    ["Most messages", "Guests lose things", "Apple prices", "Zebra stripes"],
  ]) {
    await page.locator("#sort").selectOption({ label });
    await eventually(async () => assert.deepEqual([await titles("a.best"), await titles(".hits")], [order, order]));
  }
});
