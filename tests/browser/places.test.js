import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { CHAT, chat, counted, eventually, visit } from "./site.js";

/** @typedef {import("playwright-core").Locator} Locator */

const numbered = (/** @type {number} */ length, first = 0) => Array.from({ length }, (_, at) => `Message ${first + at}.`);
const topOf = async (/** @type {Locator} */ it) => Math.round((await it.boundingBox())?.y ?? NaN);
const isAt = (/** @type {Locator} */ it, /** @type {number} */ top) => eventually(async () => assert.ok(Math.abs((await topOf(it)) - top) <= 2, `${it} left ${top}`));
const hasFocus = (/** @type {Locator} */ it) => it.and(it.page().locator(":focus")).waitFor();
const isInView = (/** @type {Locator} */ it) =>
  eventually(async () => {
    const top = await topOf(it);
    assert.ok(top > 100 && top < 780, `${it} is at ${top}`);
  });

/**
 * @param {import("node:test").TestContext} t
 * @param {string} history
 */
async function open(t, history) {
  const site = await visit(t, { files: { [CHAT]: history } });
  await site.page.locator("a.row").click();
  await site.page.locator("#thread").waitFor();
  return { ...site, said: (/** @type {string} */ text) => site.page.locator("#reader .scroller").getByText(text, { exact: true }) };
}

test("Back and Forward put their search in the box", async (t) => {
  const { page } = await visit(t, { files: { [CHAT]: chat(numbered(4)) } });
  const holds = (/** @type {string} */ text) => eventually(async () => assert.equal(await page.locator("#q").inputValue(), text));
  await page.locator("#q").fill("message");
  await page.waitForURL(/q=message/);
  await page.goBack();
  await holds("");
  await page.goForward();
  await holds("message");
});

test("Back, Forward and a reload keep the folds, the scrolling and the keyboard's place", async (t) => {
  const call = [{ type: "tool_use", id: "a", name: "Bash", input: { command: "make" } }];
  const result = [{ type: "tool_result", tool_use_id: "a", content: `${"a line\n".repeat(200)}the end` }];
  const { page, said } = await open(t, chat([...numbered(1401), call, result, ...numbered(9, 1403)]));
  const [output, last] = [page.locator(".output pre"), page.locator(".message", { hasText: "Message 1403." })];
  await page.keyboard.press("G");
  await page.locator(".tool-call summary").click();
  await output.evaluate((it) => it.scrollTo(0, 900));
  await page.keyboard.press("j");
  await hasFocus(last);
  await page.locator(".scroller").evaluate((it) => it.scrollBy(0, -150));
  const top = await topOf(said("Message 1403."));
  const isAsLeft = async () => {
    await counted(page, ".fold[open]", 1);
    await hasFocus(last);
    await isAt(said("Message 1403."), top);
    assert.equal(await output.evaluate((it) => it.scrollTop), 900);
  };
  await page.goBack();
  await hasFocus(page.locator("a.row"));
  await page.goForward();
  await isAsLeft();
  await page.keyboard.press("2");
  await counted(page, "#thread", 0);
  await page.goBack();
  await isAsLeft();
  await page.reload();
  await isAsLeft();
});

test("Back returns to a prompt far down in Prompts", async (t) => {
  const { page, said } = await open(t, chat(numbered(400)));
  await page.getByRole("link", { name: "Prompts" }).click();
  for (const at of [98, 198, 260]) await page.locator(".prompt-row", { hasText: `Message ${at}.` }).scrollIntoViewIfNeeded();
  const top = await topOf(said("Message 260."));
  await said("Message 260.").click();
  await page.locator(".message.linked").waitFor();
  await page.goBack();
  await hasFocus(page.locator(".prompt-row", { hasText: "Message 260." }));
  await isAt(said("Message 260."), top);
});

for (const width of [1280, 390]) {
  test(`the keyboard goes into a conversation, and back to its row, at ${width} px`, async (t) => {
    const files = Object.fromEntries(numbered(120).map((text, at) => [CHAT.replace("chat", `chat${at}`), chat([text, "Yes.\n\n".repeat(60)]).replaceAll(/"(chat|line-|reply-)/g, `$&${at}-`)]));
    const { page } = await visit(t, { files, width });
    const row = page.locator("a.row").nth(80);
    await page.locator("a.row").nth(49).focus();
    await row.focus();
    const top = await topOf(row);
    await page.keyboard.press("Enter");
    await page.locator("#thread").waitFor();
    await page.keyboard.press("PageDown");
    await eventually(async () => assert.ok(await page.locator(".scroller").evaluate((it) => it.scrollTop > 0)));
    await page.keyboard.press("3");
    await page.getByText("Verify now").waitFor();
    await page.evaluate(() => history.go(-2));
    await hasFocus(row);
    await isAt(row, top);
  });
}

test("Enter in the search box leaves the keyboard there", async (t) => {
  const { page } = await open(t, chat(numbered(4)));
  await page.locator("#q").fill("message");
  await page.locator("a.hit").first().waitFor();
  await page.locator("#results").evaluate((it) => it.classList.add("before"));
  await page.keyboard.press("Enter");
  await counted(page, ".before", 0);
  await hasFocus(page.locator("#q"));
});

test("a conversation that is slow to open does not take the keyboard from the search box", async (t) => {
  const { page } = await visit(t, { files: { [CHAT]: chat(numbered(4)) } });
  await page.route(/\/c\//, (route) => page.keyboard.press("/").then(() => route.continue()));
  await page.locator("a.row").click();
  await page.locator("#thread").waitFor();
  await hasFocus(page.locator("#q"));
});

test("Other branches goes to the next branch, and Export has the branches on screen", async (t) => {
  const deadEnd = (/** @type {number} */ at) => chat([`Dead end ${at}.`], at).replace(`"line-${at}"`, `"dead-${at}"`);
  const stretch = (/** @type {number} */ first) => chat(numbered(100, first), first);
  const { page, said } = await open(t, stretch(0) + deadEnd(100) + stretch(100) + deadEnd(200) + stretch(200));
  const exported = async () => {
    await page.getByText("Export").click();
    const [saved] = await Promise.all([page.waitForEvent("download"), page.getByText("Markdown").click()]);
    return fs.readFileSync(await saved.path(), "utf8");
  };
  const toggle = page.getByRole("link", { name: "Other branches" });
  assert.doesNotMatch(await exported(), /Dead end/);
  await toggle.click();
  await isInView(said("Dead end 100."));
  assert.match(await exported(), /Dead end 100[^]*Dead end 200/);
  await page.getByText("Next branch").click();
  await isInView(said("Dead end 200."));
  await toggle.click();
  await counted(page, ".abandoned", 0);
  await isInView(said("Message 199."));
  await toggle.click();
  await isInView(said("Dead end 200."));
});

test("Subagent of opens at the call, whose link stays when tools are hidden", async (t) => {
  const { page, origin, annals } = await visit(t, { demo: true });
  await page.setViewportSize({ width: 1280, height: 400 });
  await page.keyboard.press("f");
  for (const { id, parent } of annals("list", "--kind", "subagent").conversations) {
    const link = page.locator(`a.subagent[href="/c/${id}"]`);
    await page.goto(`${origin}/c/${parent}`);
    await link.click();
    await page.locator(".relative", { hasText: "Subagent of" }).getByRole("link").click();
    await hasFocus(page.locator(".message", { has: link }));
    assert.ok((await topOf(link)) < 400);
  }
});

test("a subagent that no call started leads to the time at which it began", async (t) => {
  const own = chat(["Review this."], 0).replace("10:00:00", "10:02:30").replace('"line-0"', '"review","isSidechain":true,"agentId":"review"');
  const { page, origin, annals } = await visit(t, { files: { [CHAT]: chat(numbered(300)), [CHAT.replace(".jsonl", "/subagents/agent-review.jsonl")]: own } });
  await page.goto(`${origin}/c/${annals("list", "--kind", "subagent").conversations[0].id}`);
  await page.locator(".relative a").click();
  await hasFocus(page.locator(".message", { hasText: "Message 150." }));
});

test("what could not be loaded says why, and comes by itself once the server is back", async (t) => {
  const { page, said } = await open(t, chat(numbered(2000)));
  // Adding or removing a route can hang while the page is loading parts, so the page's own `fetch` stands in.
  const serverIs = (/** @type {string} */ state) => page.evaluate((it) => sessionStorage.setItem("server", it), state);
  await serverIs("gone");
  await page.evaluate(() => {
    const real = globalThis.fetch;
    globalThis.fetch = (address, options) => {
      const server = /\/(messages|prompts)\b/.test(String(address)) && sessionStorage.getItem("server");
      if (server === "gone") return Promise.reject(new TypeError("Failed to fetch"));
      return real(address, server === "restarted" ? { ...options, headers: { authorization: "Bearer of-an-earlier-run" } } : options);
    };
  });
  await page.keyboard.press("G");
  await isInView(page.locator(".part").last().getByText("annals does not answer"));
  await serverIs("back");
  await said("Message 1999.").waitFor();

  await serverIs("restarted");
  await page.getByRole("link", { name: "Prompts" }).click();
  await page.getByText("It is new each time annals starts").waitFor();
  await serverIs("back");
  await said("Message 0.").waitFor();
});
