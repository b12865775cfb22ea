import assert from "node:assert/strict";
import { test } from "node:test";

import { CHAT, chat, counted, visit } from "./site.js";

/**
 * A session with a reply for each model, count of minutes before now, and usage.
 * @param {[string, number, Record<string, number>][]} replies
 */
function session(replies) {
  const lines = chat(replies.flatMap((_, at) => [`Prompt ${at}`, `Reply ${at}`])).trim().split("\n");
  const now = Date.now();
  const edited = lines.map((text, at) => {
    const [line, [model, minutes, usage]] = [JSON.parse(text), replies[Math.floor(at / 2)]];
    line.timestamp = new Date(now - minutes * 60_000).toISOString();
    if (line.type === "assistant") Object.assign(line.message, { model, usage });
    return `${JSON.stringify(line)}\n`;
  });
  return edited.join("");
}

test("the cost tab explains a cache miss, and leads to its message", async (t) => {
  const written = { cache_creation_input_tokens: 100_000 };
  const files = { [CHAT]: session([["claude-sonnet-4-5", 41, written], ["claude-sonnet-4-5", 40, { cache_read_input_tokens: 100_000 }], ["claude-sonnet-4-5", 10, written]]) };
  const { page, annals } = await visit(t, { files });
  await page.locator("a.row").click();
  await page.locator(".tabs").getByRole("link", { name: "Cost" }).click();
  await page.locator("#cost .stat", { hasText: "at list prices" }).getByText("$0.78").waitFor();
  await counted(page, ".contexts rect", 3);
  await counted(page, ".contexts rect.missed", 1);
  await page.locator("#misses tr", { hasText: "a pause of 30m" }).getByText("$0.35").waitFor();
  await page.locator("#misses a").click();
  await page.waitForURL(new RegExp(`at=${annals("usage", "chat").cache_misses[0].message}`));
  await page.getByText("Reply 2").waitFor();
});

test("usage shows the limits, and blames the model that lacks most prices", async (t) => {
  const primary = { used_percent: 42, window_minutes: 300, resets_at: Math.floor(Date.now() / 1000) + 3600 };
  const rollout = [
    ["response_item", { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] }],
    ["event_msg", { type: "token_count", rate_limits: { plan_type: "<b>pro</b>", primary } }],
  ].map(([type, payload]) => `${JSON.stringify({ timestamp: new Date().toISOString(), type, payload })}\n`);
  const files = {
    [CHAT]: session([["gpt-5.5", 30, { input_tokens: 100_000, cache_creation_input_tokens: 7 }], ["local-7b", 0, { input_tokens: 900 }]]),
    ".codex/sessions/rollout-2026-01-05T10-00-00-01900000-0000-7000-8000-000000000001.jsonl": rollout.join(""),
  };
  const { page } = await visit(t, { files });
  await page.keyboard.press("2");
  await page.locator("#limits tr", { hasText: "Codex <b>pro</b>" }).getByText("42%").waitFor();
  await page.locator("#limits .stat", { hasText: "Burn rate" }).getByText("$1.00/h").waitFor();
  await page.locator("#gaps summary").click();
  assert.deepEqual(await page.locator("#gaps td").allTextContents(), ["local-7b", "unknown model", "900", "gpt-5.5", "no rate for cache writes", "7"]);
});
