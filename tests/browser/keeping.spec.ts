import { readFileSync } from "node:fs";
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
    await button(page, "First step").click();
    await expect(page).toHaveURL(/visit=1/);
    await page.reload();
    await expect(page.getByText("this one does not hold them")).toBeVisible();
  });
}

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
