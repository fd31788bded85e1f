import { readFileSync, writeFileSync } from "node:fs";
import { expect, type Page } from "@playwright/test";
import { bring, button, LOOPS, open, test } from "./support";

/** Writes one record as version 1 of the page did. */
async function store(page: Page, database: string, table: string, key: string | number, text: string, file?: string) {
  await page.evaluate(
    ({ database, table, key, text, file }) =>
      new Promise((resolve) => {
        const request = indexedDB.open(database, 1);
        request.onupgradeneeded = () => request.result.createObjectStore(table);
        request.onsuccess = () => {
          const transaction = request.result.transaction(table, "readwrite");
          transaction.objectStore(table).put(file ? [new File([text], file)] : text, key);
          transaction.oncomplete = () => resolve(request.result.close());
        };
      }),
    { database, table, key, text, file },
  );
}

const RIGHT = "registers int r0 r1\nfunction f(x@r0)\nentry:\n    return x@r0\n";

/** Opens a lesson's exercise in predicting, and gives its field. */
async function exercise(page: Page, lesson: string) {
  await page.goto("./");
  await page.getByRole("navigation", { name: "Lessons" }).getByRole("link", { name: lesson }).click();
  await page.getByRole("link", { name: "Exercise: predict" }).first().click();
  return page.getByRole("textbox", { name: "Equations" });
}

async function edit(page: Page, text: string) {
  await expect(page.getByRole("status")).toBeVisible();
  if (!(await page.locator("textarea").count())) await page.keyboard.press("3");
  await page.locator("textarea").fill(text);
}

const keys = (page: Page, database: string, table: string) =>
  page.evaluate(
    ([database, table]) =>
      new Promise<IDBValidKey[]>((resolve) => {
        const opening = indexedDB.open(database);
        // It is the page's to create.
        opening.onupgradeneeded = () => opening.transaction.abort();
        opening.onerror = (event) => {
          event.preventDefault();
          resolve([]);
        };
        opening.onsuccess = () => {
          const request = opening.result.transaction(table).objectStore(table).getAllKeys();
          request.onsuccess = () => resolve(request.result);
          opening.result.close();
        };
      }),
    [database, table],
  );

const progress = (page: Page) => page.evaluate(() => JSON.parse(localStorage.getItem("regscope-progress-1")));

test("files and edits that version 1 stored still open", async ({ page }) => {
  const kept = JSON.parse(readFileSync("tests/fixtures/storage-v1.json", "utf8"));
  await store(page, "regscope", "cases", 17, kept.file, "kept.ra");
  await page.goto("./#local=17");
  await expect(page.getByRole("status")).toHaveText("invalid");
  await store(page, "regscope-drafts", "drafts", "local 17 0", JSON.stringify(kept.draft));
  await page.reload();
  await expect(page.getByRole("status")).toHaveText("valid");
});

for (const name of ["SecurityError", "QuotaExceededError"]) {
  test(`storage that throws ${name} does not break the page`, async ({ page }) => {
    await page.addInitScript((name) => {
      const refuse = () => {
        throw new DOMException("refused", name);
      };
      Storage.prototype.setItem = refuse;
      IDBObjectStore.prototype.put = refuse;
      if (name !== "SecurityError") return;
      IDBFactory.prototype.open = refuse;
      Object.defineProperty(window, "localStorage", { get: refuse });
    }, name);
    await page.reload();
    await open(page, LOOPS);
    await expect(page.getByRole("alert")).toContainText("would not store these files");
    await button(page, "First step").click();
    await expect(page).toHaveURL(/visit=1/);
    await page.reload();
    await expect(page.getByText("this one does not hold them")).toBeVisible();
    await (await exercise(page, "An equation is a promise")).fill("a=r0");
    await expect(page.getByRole("alert")).toContainText("would not store your progress");
  });
}

test("a second tab adds to the progress of the first, and to that of version 1", async ({ page, context }) => {
  const old = { solved: ["lesson old 0"], typed: { "lesson old 0": "kept" }, finished: ["old"] };
  await page.evaluate((old) => localStorage.setItem("regscope-progress-1", JSON.stringify(old)), old);
  const other = await context.newPage();
  const [first, second] = [
    await exercise(page, "An equation is a promise"),
    await exercise(other, "Loops and the fixed point"),
  ];
  await first.fill("b=r1 a=r0");
  await first.press("Enter");
  await expect(page.locator(".feedback")).toHaveText("Right.");
  await expect.poll(async () => (await progress(other)).solved.length).toBe(2);
  await second.fill("x=r9");
  await expect
    .poll(async () => Object.values((await progress(page)).typed).sort())
    .toEqual(["b=r1 a=r0", "kept", "x=r9"]);
  const { solved, finished } = await progress(page);
  expect([solved.length, finished.length]).toEqual([2, 2]);
});

test("a second tab does not overwrite the edit of the first", async ({ page, context }) => {
  await bring(page, "drop", RIGHT, "f.ra");
  await expect(page.getByRole("status")).toHaveText("valid");
  await expect.poll(() => keys(page, "regscope", "cases")).toHaveLength(1);
  const other = await context.newPage();
  await other.goto(page.url());
  await expect(other.getByRole("status")).toHaveText("valid");
  await edit(page, RIGHT.replace("return x@r0", "return x@r1"));
  await expect.poll(() => keys(page, "regscope-drafts", "drafts")).toHaveLength(1);
  await edit(other, RIGHT.replace("return", "leave"));
  await expect(other.getByRole("alert")).toContainText("another tab has edited this function");
  await edit(page, RIGHT.replace("return x@r0", "again x@r1"));
  await other.reload();
  await expect(other.getByRole("status")).toHaveText("invalid");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("new cases push out old ones, but none that is edited or open in another tab", async ({ page, context }) => {
  const drop = async (tab: Page, name: string) => {
    await bring(tab, "drop", RIGHT, name);
    await expect(tab.locator(".case-title")).toHaveText(name);
    const key = Number(tab.url().match(/local=(\d+)/)[1]);
    await expect.poll(() => keys(tab, "regscope", "cases")).toContain(key);
    return key;
  };
  const [plain, edited] = [await drop(page, "plain.ra"), await drop(page, "edited.ra")];
  await edit(page, RIGHT.replace("return x@r0", "return x@r1"));
  await expect.poll(() => keys(page, "regscope-drafts", "drafts")).toHaveLength(1);
  const shown = await drop(page, "shown.ra");
  const other = await context.newPage();
  await other.goto("./");
  await expect(other.getByText("Nothing leaves your browser.")).toBeVisible();
  for (let count = 0; count < 8; count++) await drop(other, `${count}.ra`);
  const kept = await keys(page, "regscope", "cases");
  expect([plain, edited, shown].map((key) => kept.includes(key))).toEqual([false, true, true]);
});

test("a case outlives the compiler's next write of its file", async ({ page }, info) => {
  const path = info.outputPath("annot.dot");
  writeFileSync(path, readFileSync("web/examples/shared-slot.annot.dot"));
  await open(page, path);
  writeFileSync(path, "rewritten");
  await page.getByRole("combobox", { name: "Target" }).selectOption("amd64-macos");
  await expect(page).toHaveURL(/target=amd64-macos/);
  await page.reload();
  await expect(page.getByRole("status")).toHaveText("invalid");
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("the policy stops inline scripts and every other origin", async ({ page }) => {
  await bring(page, "paste", readFileSync(LOOPS, "utf8"));
  await expect(page.locator(".row").first()).toBeAttached();
  const blocked = await page.evaluate(
    () =>
      new Promise((resolve) => {
        const directives: string[] = [];
        document.addEventListener("securitypolicyviolation", (event) => {
          if (directives.push(event.effectiveDirective) === 2) resolve(directives.sort());
        });
        document.body.append(Object.assign(document.createElement("script"), { text: "document.title = 'run'" }));
        // The test's own server, by a name that makes it another origin.
        fetch(`http://localhost:${location.port}/`).catch(() => {});
      }),
  );
  expect(blocked).toEqual(["connect-src", "script-src-elem"]);
});
