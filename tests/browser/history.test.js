import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { CHAT, chat, counted, visit } from "./site.js";

const HOSTILE = "<img src=https://a.test/a.png>";
const writes = Array.from({ length: 25 }, (_, at) => [
  [{ type: "tool_use", id: `call-${at}`, name: "Write", input: { file_path: "/work/shop/src/cart.js", content: `let total = ${at}; // ${HOSTILE}\n` } }],
  [{ type: "tool_result", tool_use_id: `call-${at}`, content: "Done." }],
]);
const files = { [CHAT]: chat([`Count up ${HOSTILE}`, ...writes.flat(), "It counts to 24."]) };

test("a file unfolds into all its edits, and each gives the file as it was", async (t) => {
  const { page } = await visit(t, { files });
  await page.locator("a.row").click();
  await page.getByText("Files & commits").click();
  await page.locator(".file-row code").click();
  await page.getByText("25 edits in all conversations").waitFor();
  await page.locator(".edit").last().scrollIntoViewIfNeeded();
  await counted(page, ".edit", 25);
  await page.getByText("File then").last().click();
  await page.locator(".notice").getByText("Exact").waitFor();
  assert.equal((await page.locator(".card pre").innerText()).trim(), `let total = 0; // ${HOSTILE}`);

  await page.getByLabel("File or folder").fill("shop/src");
  await page.keyboard.press("Enter");
  await page.locator(".edit-title").first().click();
  await page.locator(".message.linked").waitFor();
});

test("the digest shows a period, leads to its conversations and is saved as Markdown", async (t) => {
  const { page } = await visit(t, { files });
  await page.keyboard.press("d");
  await page.getByText("Nothing was done in this period").waitFor();
  await page.getByLabel("From").fill("2026-01-01");
  await page.getByRole("button", { name: "Show" }).click();
  await page.locator(".digest-day", { hasText: "Monday 2026-01-05" }).getByText("It counts to 24.").waitFor();
  const [saved] = await Promise.all([page.waitForEvent("download"), page.getByText("Markdown").click()]);
  assert.match(fs.readFileSync(await saved.path(), "utf8"), /Changed: 1 file, \+25/);
  await page.locator(".edit-title").click();
  await page.locator("#thread").waitFor();
});
