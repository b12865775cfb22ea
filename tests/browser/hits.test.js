import assert from "node:assert/strict";
import { test } from "node:test";

import { CHAT, chat, counted, eventually, visit } from "./site.js";

const lines = (/** @type {number} */ count, line = "an ordinary line") => `${line}\n`.repeat(count);
const call = (/** @type {string} */ id, /** @type {unknown} */ input, name = "Bash") => ({ type: "tool_use", id, name, input });
const result = (/** @type {string} */ id, /** @type {string} */ content) => ({ type: "tool_result", tool_use_id: id, content });
const exchange = (/** @type {string} */ id, /** @type {string} */ output) => ["Run it.", [call(id, { command: "make" })], [result(id, output)], "Done."];

/** @type {[query: string, marked: string[], messages: unknown[]][]} Each starts with a prompt, and ends with a reply. */
const CASES = [
  ["aardvark", ["aardvark"], [`${lines(61)}aardvark`, "Yes."]],
  ["badger", ["badger"], [`${lines(900)}badger\n${lines(900)}`, "Yes."]],
  ["camel", ["camel"], [`\`\`\`\n${lines(200)}${"wide ".repeat(200)}camel\n${lines(200)}\`\`\``, "Yes."]],
  ['"import Dingo"', ["import Dingo"], ["Show.", `${lines(80)}\n\`\`\`js\nimport Dingo from "dingo";\n\`\`\``]],
  ['"eager eagle flies"', ["eager, eagle\nflies"], ["Say.", `${lines(80)}\nAn **eager**, \`eagle\`\nflies.`]],
  ["`ferret()`", ["ferret()"], ["Say.", "Call `ferret()` first."]],
  ["gecko", ["gecko"], ["Tabulate.", `|${" column |".repeat(30)}\n|${" - |".repeat(30)}\n|${" cell |".repeat(29)} gecko |`]],
  ["heron", ["the manual"], ["Where?", `${lines(80)}\nIn [the manual](https://example.test/heron).`]],
  ["ibis", ["ibis"], ["Think.", [{ type: "thinking", thinking: `${lines(120)}ibis` }]]],
  ["jackal", ["jackal"], exchange("j", `${lines(500)}jackal\n${lines(500)}`)],
  ["koala", ["koala"], ["Edit.", [call("k", { file_path: "/work/shop/a.js", old_string: "a", new_string: "b", note: "koala" }, "Edit")]]],
  ["hay lemur", ["hay", "lemur"], exchange("l", `${lines(3000, "hay")}lemur`)],
  ["mole rat", ["mole", "rat"], [`molecule operate mole\n${lines(200)}moleRat mole rat`, "Yes."]],
  ["newt OR absent", ["newt"], ["Say.", `This or that.\n${lines(120)}newt`]],
  ["水獭", ["水獭"], [`${lines(120)}一只水獭在游泳`, "Yes."]],
];
const FILLER = Array.from({ length: 120 }, (_, at) => `Message ${at}.\n\n${lines(at % 7)}`);

/**
 * The marked texts that nothing hides or clips.
 * @param {import("playwright-core").Page} page
 */
function marksInView(page) {
  return page.evaluate(() =>
    /** @type {Range[]} */ ([...(CSS.highlights.get("found") ?? [])]).flatMap((range) => {
      const { left, top, width, height } = range.getClientRects()[0] ?? new DOMRect();
      const front = top > 0 && top < innerHeight ? document.elementFromPoint(left + width / 2, top + height / 2) : null;
      return front?.closest(".blocks") && front.contains(range.startContainer) ? [range.toString()] : [];
    }),
  );
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string[]} words
 */
function areMarked(page, words) {
  return eventually(async () => {
    const seen = await marksInView(page);
    assert.deepEqual(words.filter((word) => !seen.includes(word)), [], `not marked in view at ${page.url()}`);
  });
}

for (const width of [1280, 390]) {
  test(`every kind of hit opens with its words marked and in view, at ${width} px`, async (t) => {
    const history = chat([...CASES.flatMap(([, , messages]) => [...FILLER, ...messages]), ...FILLER]);
    const { page, origin, annals } = await visit(t, { files: { [CHAT]: history }, width });
    for (const [q, marked] of CASES) {
      const [{ conversation, message }] = annals("search", q).hits;
      await page.goto(`${origin}/c/${conversation}?${new URLSearchParams({ q, at: message })}`);
      await areMarked(page, marked);
      // The neighbouring parts come in later, and must not push it away.
      await counted(page, ".part.near:empty", 0);
      await areMarked(page, marked);
    }
  });
}

test("a call and each result open their own words, though they share a message", async (t) => {
  const calls = [call("a", { command: `${lines(60)}otter asked` }), call("b", { command: "second" }), call("c", { command: "third" })];
  const results = [result("a", `${lines(60)}otter one`), result("b", `${lines(60)}otter two`)];
  const mixed = [result("c", `${lines(60)}otter three`), { type: "text", text: "And go on." }];
  // Each result is a record of its own, and even numbers are the user's.
  const history = chat(["Run.", calls, [results[0]]]) + [[results[1]], mixed].map((it, at) => chat([it], 4 + 2 * at).replace(`line-${3 + 2 * at}`, `line-${2 + 2 * at}`)).join("");
  const { page, origin, annals } = await visit(t, { files: { [CHAT]: history } });
  for (const word of ["asked", "one", "two", "three"]) {
    const [{ conversation, message }] = annals("search", "otter", word).hits;
    await page.goto(`${origin}/c/${conversation}?q=otter&at=${message}`);
    await counted(page, ".fold[open]", 1);
    await counted(page, ".fold.has-marks:not([open])", 2);
    await page.locator(".fold[open]", { hasText: `otter ${word}` }).waitFor();
    await areMarked(page, ["otter"]);
  }
});

test("a link may name its own words, of which any is marked", async (t) => {
  const { page, origin, annals } = await visit(t, { files: { [CHAT]: chat(["Begin.", `${lines(120)}The panda migrated.`, "A quail, too."]) } });
  const { id, messages } = annals("show", "chat");
  await page.goto(`${origin}/c/${id}?q=pnada+migration&at=${messages[1].id}&mark=panda&mark=migrated&mark=quail&mark=absent`);
  await areMarked(page, ["panda", "migrated", "quail"]);
  await page.locator("#q").fill("too");
  await eventually(async () => assert.deepEqual(await marksInView(page), ["too"]));
});
