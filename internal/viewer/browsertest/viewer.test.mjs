// TestInBrowser in viewer_test.go writes the pages and runs this file.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import { Page } from "playwright-core" */

const { PAGES_DIRECTORY = "", CHROMIUM_PATH, DBCLI_TEST_SCREENSHOTS } = process.env;
const browser = await chromium.launch({ executablePath: CHROMIUM_PATH });
after(() => browser.close());

/**
 * Opens a page, and fails the test on a script error or a network request.
 * @param {import("node:test").TestContext} t
 * @param {string} [name]
 * @returns {Promise<Page>}
 */
async function openPage(t, name) {
  const page = await browser.newPage({ viewport: { width: 860, height: 520 }, locale: "en-US", timezoneId: "America/Chicago" });
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  if (name) {
    await page.goto(pathToFileURL(path.join(PAGES_DIRECTORY, `${name}.html`)).href);
  }
  return page;
}

/** @type {(page: Page, columnNumber: number) => Promise<string[]>} */
const readColumn = (page, columnNumber) => page.locator(`td:nth-child(${columnNumber})`).allTextContents();

test("every view draws every result, in light and dark", async (t) => {
  const backgrounds = new Set();
  for (const name of ["empty", "wide", "long", "sales", "awkward"]) {
    const page = await openPage(t, name);
    for (const [index, view] of ["Table", "Bar", "Line", "Scatter"].entries()) {
      await page.emulateMedia({ colorScheme: index % 2 ? "dark" : "light" });
      await page.getByRole("button", { name: view, exact: true }).click();
      assert.equal(await page.locator(".content > .scroller, .plot svg, .content > .message").first().isVisible(), true);
      assert.equal(await page.evaluate(() => /="[^"]*(NaN|Infinity)/.test(document.querySelector("svg")?.outerHTML ?? "")), false);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true, `${name} ${view} overflows`);
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
      if (DBCLI_TEST_SCREENSHOTS) {
        await page.screenshot({ path: path.join(DBCLI_TEST_SCREENSHOTS, `${name}-${view.toLowerCase()}.png`) });
      }
    }
  }
  assert.equal(backgrounds.size, 2);
});

test("values stay text, and NULL differs from the text NULL", async (t) => {
  const page = await openPage(t, "awkward");
  assert.match((await readColumn(page, 1))[0], /^<\/script><img/);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("td:nth-child(1) .null").count(), 1);
  await page.getByRole("button", { name: "Show all" }).click();
  assert.match((await readColumn(page, 1))[4], /long end$/);
});

test("the keyboard sorts numbers by all their digits", async (t) => {
  const page = await openPage(t, "awkward");
  const ascending = ["-4", "9", "10", "9007199254740992", "9007199254740993"];
  await page.locator("#sort-2").focus();
  await page.keyboard.press("Enter");
  assert.deepEqual(await readColumn(page, 3), ascending);
  await page.keyboard.press("Enter");
  assert.deepEqual(await readColumn(page, 3), ascending.toReversed());
});

test("a long result is paged and filtered", async (t) => {
  const page = await openPage(t, "long");
  await page.getByRole("button", { name: "Next" }).click();
  assert.equal((await readColumn(page, 1))[0], "101");
  await page.getByRole("searchbox").fill("1999-03-0");
  assert.equal(await page.locator("#status").textContent(), "9 of 20,000 rows");
  await page.getByRole("searchbox").fill("");
  await page.getByRole("button", { name: "Bar" }).click();
  assert.match(await page.locator(".content").innerText(), /shows 60 of 20,000 rows/);
});

test("a chart has a series per group, and tooltips with exact values", async (t) => {
  const page = await openPage(t, "sales");
  assert.deepEqual(await page.locator(".legend button").allTextContents(), ["USA", "Canada", "Germany"]);
  assert.deepEqual(await page.locator(".x-tick").allTextContents(), ["2026-01", "2026-04", "2026-07", "2026-10"]);
  await page.locator("#chart").focus();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  assert.equal(await page.locator(".tooltip").textContent(), "month: 2026-02Canada: 7452.52");
  await page.locator(".point").first().hover({ force: true });
  assert.equal(await page.locator(".tooltip").textContent(), "month: 2026-01USA: 9000.00");
  await page.getByRole("button", { name: "Canada" }).click();
  assert.equal(await page.locator("path.line").count(), 2);
});

for (const dropsMeta of [false, true]) {
  test(`the app shows a result from a fake host that ${dropsMeta ? "drops" : "keeps"} _meta`, async (t) => {
    const page = await openPage(t);
    const app = await readFile(path.join(PAGES_DIRECTORY, "app.html"), "utf8");
    const methods = await page.evaluate(({ app, dropsMeta }) => new Promise((resolve) => {
      const frame = Object.assign(document.createElement("iframe"), { srcdoc: app, sandbox: "allow-scripts" });
      const data = { title: "", chart: "table", columns: ["n"], rows: [["42"]], notes: [] };
      const result = { content: [], _meta: { "dbcli-mcp/result": data } };
      /** @type {(message: object) => void} */
      const send = (message) => frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*");
      /** @type {string[]} */
      const received = [];
      addEventListener("message", ({ data: { id, method } }) => {
        received.push(method);
        if (method === "ui/initialize") {
          send({ id, result: { hostContext: { theme: "dark" } } });
        } else if (method === "ui/notifications/initialized") {
          send({ method: "ui/notifications/tool-input", params: { arguments: { sql: "SELECT 42 AS n" } } });
          send({ method: "ui/notifications/tool-result", params: dropsMeta ? { content: [] } : result });
          send({ id: "ping", method: "ping" });
        } else if (method === "tools/call") {
          send({ id, result });
        } else if (id === "ping") {
          resolve(received);
        }
      });
      document.body.append(frame);
    }), { app, dropsMeta });
    const view = page.frameLocator("iframe");
    assert.equal(await view.locator("td").textContent(), "42");
    assert.equal(await view.locator("html").evaluate((html) => html.style.colorScheme), "dark");
    assert.equal(methods.includes("tools/call"), dropsMeta);
  });
}
