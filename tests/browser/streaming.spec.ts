import { closeSync, ftruncateSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect } from "@playwright/test";
import { LOOPS, open, storedCases, test } from "./support";

// Some 6 MB, which is more than one slice.
const COUNT = 700;
const DUMP = readFileSync("web/examples/landing-pad.log", "utf8");
const LOG = Array.from({ length: COUNT }, (_, index) => DUMP.replaceAll("pad_arg", `f${index}`)).join("");
const ALL_CHECKED = `Functions · ${COUNT} of ${COUNT} invalid`;
/** In the last function. */
const GUILTY_LINE = (COUNT - 1) * (DUMP.split("\n").length - 1) + 55;

test("the first verdicts show before the file is read to its end", async ({ page }, info) => {
  writeFileSync(info.outputPath("long.log"), LOG);
  await open(page, LOOPS);
  // The worker gets its first slice, and the others only when the test says so.
  await page.workers()[0].evaluate(() => {
    const read = Blob.prototype.arrayBuffer;
    const released = new Promise((release) => Object.assign(globalThis, { release }));
    let slices = 0;
    Blob.prototype.arrayBuffer = function () {
      return slices++ === 0 ? read.call(this) : released.then(() => read.call(this));
    };
  });
  await open(page, info.outputPath("long.log"));
  await expect(page.locator(".top h1")).toHaveText("f0");
  await expect(page.getByRole("status")).toHaveText("invalid");
  await expect(page.locator(".progress")).toContainText("still reading");
  await page.workers()[0].evaluate("release()");
  await expect(page.locator(".functions h2")).toHaveText(ALL_CHECKED);
  await expect(page.locator(".progress")).toHaveCount(0);

  await page.getByLabel("Filter functions").fill(`f${COUNT - 1}`);
  await page.getByRole("button", { name: `f${COUNT - 1}` }).click();
  await expect(page).toHaveURL(new RegExp(`function=${COUNT - 1}`));
  await expect.poll(() => storedCases(page)).toBe(2);
  writeFileSync(info.outputPath("long.log"), "rewritten");
  await page.reload();
  await expect(page.locator(".top h1")).toHaveText(`f${COUNT - 1}`);
  await page.getByRole("button", { name: "Source" }).click();
  await expect(page.locator(`.source .mark[data-line="${GUILTY_LINE}"]`).first()).toBeAttached();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a packed file is read in batches too", async ({ page }, info) => {
  writeFileSync(info.outputPath("long.log.gz"), gzipSync(LOG));
  await open(page, info.outputPath("long.log.gz"));
  await expect(page.locator(".functions h2")).toHaveText(ALL_CHECKED);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a file past the page's limit is refused, and the open case stays", async ({ page }, info) => {
  const path = info.outputPath("huge.log");
  const sparse = openSync(path, "w");
  ftruncateSync(sparse, 513 << 20);
  closeSync(sparse);
  await open(page, LOOPS);
  await page.locator("input[type=file]").setInputFiles(path);
  await expect(page.getByRole("alert")).toContainText("huge.log: the file is larger than the page's limit of 512 MB");
  await expect(page.locator(".case-title")).toHaveText("three-loops.ra");
  rmSync(path);
});
