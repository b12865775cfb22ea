import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { test } from "node:test";

import { CHAT, chat, visit } from "./site.js";

const files = { [CHAT]: chat(["The private question", "The private answer"]) };

/**
 * Another site on another port of this computer, which notes what it is sent.
 * @param {import("node:test").TestContext} t
 * @param {string} html
 */
async function neighbour(t, html) {
  /** @type {http.IncomingMessage[]} */
  const requests = [];
  const server = http.createServer((request, response) => {
    requests.push(request);
    response.setHeader("content-type", "text/html").end(html);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { requests, origin: `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}` };
}

test("a browser without the token is shown nothing", async (t) => {
  const { browser, origin } = await visit(t, { files });
  const stranger = await browser.newPage();
  t.after(() => stranger.close());
  await stranger.goto(origin);
  await stranger.getByText("Sign in with your link").waitFor();
  assert.doesNotMatch(await stranger.content(), /private/);
});

test("signing in lasts through a reload, a new tab and a stale link", async (t) => {
  const { page, context, origin } = await visit(t, { files });
  await page.reload();
  await page.getByText("The private question").waitFor();
  const tab = await context.newPage();
  await tab.goto(`${origin}/?token=${"0".repeat(64)}`, { waitUntil: "commit" });
  await tab.getByText("The private question").waitFor();
});

test("another port gets no credential, and can neither read, post nor frame", async (t) => {
  const { page, context, origin, allowed } = await visit(t, { files });
  const other = await neighbour(t, `<a href="${origin}/">go</a><iframe src="${origin}/"></iframe><form method="post" action="${origin}/settings?mode=custom"><button>post</button></form>`);
  allowed.push(other.origin);
  context.removeAllListeners("console");
  await page.goto(other.origin);
  assert.deepEqual(other.requests.flatMap(({ headers }) => headers.cookie ?? headers.authorization ?? []), []);
  assert.equal(await page.evaluate(() => localStorage.length), 0);
  assert.equal(await page.evaluate((url) => fetch(url).then(() => "read", () => "refused"), origin), "refused");
  assert.equal(await page.frameLocator("iframe").locator("#main").count(), 0);

  const [answer] = await Promise.all([page.waitForResponse(/settings/), page.getByText("post").click()]);
  assert.equal(answer.status(), 403);
  await page.goto(other.origin);
  await page.getByText("go").click();
  await page.getByText("Another site sent you here").waitFor();
  await page.getByText("Open this page").click();
  await page.getByText("The private question").waitFor();
});

test("the signing-in link works from another page", async (t) => {
  const { browser, link } = await visit(t, { files });
  const other = await neighbour(t, `<meta http-equiv="refresh" content="0;url=${link}">`);
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(other.origin, { waitUntil: "commit" });
  await page.waitForURL(new URL(link).origin);
  await page.getByText("The private question").waitFor();
  await page.reload();
  await page.getByText("The private question").waitFor();
});

test("markup in a transcript stays text, and its images are not fetched", async (t) => {
  const other = await neighbour(t, "");
  const markup = `</title></script><main id="main"><img class="planted" src="${other.origin}/a" onerror="document.title='ran'"><script>document.title='ran'</script></main>`;
  const reply = `${markup}\n\n![picture](${other.origin}/b) [link](javascript:document.title='ran')`;
  const { page, origin } = await visit(t, { files: { [CHAT]: chat([`needle ${markup}`, reply]) } });
  const isClean = async () => assert.equal(await page.locator(".planted, a[href^='javascript']").count(), 0);
  await page.locator("#q").fill("needle");
  await page.locator("a.hit").click();
  await page.locator(".message.assistant").getByText("<script>").waitFor();
  await page.locator(".message.user .view-original").click();
  const bytes = await page.locator("#dialog a[download]").getAttribute("href");
  await isClean();
  for (const address of [`${new URL(page.url()).pathname}?tab=prompts`, "/usage", String(bytes)]) {
    await page.goto(origin + address);
    await page.locator(".prompt-row, #costliest .stretch, #toast:not(:empty)").waitFor();
    await isClean();
    assert.notEqual(await page.title(), "ran");
  }
  assert.deepEqual(other.requests, []);
});
