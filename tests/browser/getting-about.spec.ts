import { readFileSync, writeFileSync } from "node:fs";
import { expect, type Page } from "@playwright/test";
import { bring, button, LOOPS, open, ra, stepNumber, storedCases, test } from "./support";

const many = (count: number, stem: string) =>
  Array.from({ length: count }, (_, index) => `function ${stem}${index}()\nentry:\n    return\n`).join("");
const verdict = (page: Page) => page.getByRole("status");

test("the list forgets its filter, shows the current function, and tells names and files apart", async ({ page }) => {
  await bring(page, "drop", many(300, "a_long_name_that_is_the_same_for_all_of_them_"), "a.ra");
  await expect(page).toHaveURL(/function=0/);
  await page.goto(page.url().replace("function=0", "function=250"));
  await expect(page.locator(".functions [aria-current=true]").getByText("_them_250")).toBeInViewport({ ratio: 0.9 });
  await page.getByLabel("Filter functions").fill("nothing");
  const file = (name: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(many(1, name[0])) });
  await page.locator("input[type=file]").setInputFiles([file("b.ra"), file("c.ra")]);
  await expect(page.locator(".functions .file")).toHaveText(["b.ra", "c.ra"]);
});

test("a case opens at a function that has an allocation", async ({ page }) => {
  await bring(page, "drop", `before early()\nentry:\n    return\n${many(1, "late")}`, "a.ra");
  await expect(page.locator(".top h1")).toHaveText("late0");
});

test("Cancel stops the checking, and keeps what is checked", async ({ page }, info) => {
  const dump = readFileSync("web/examples/landing-pad.log", "utf8");
  writeFileSync(
    info.outputPath("long.log"),
    Array.from({ length: 700 }, (_, at) => dump.replaceAll("pad_arg", `f${at}`)).join(""),
  );
  await open(page, LOOPS);
  await page.workers()[0].evaluate(() => {
    const read = Blob.prototype.arrayBuffer;
    let slices = 0;
    Blob.prototype.arrayBuffer = function () {
      return slices++ === 0 ? read.call(this) : new Promise(() => {});
    };
  });
  await open(page, info.outputPath("long.log"));
  await button(page, "Cancel").click();
  await expect(page.locator(".notice")).toContainText("The others are not checked");
  await page.getByRole("button", { name: "f3" }).first().click();
  await expect(page.locator(".top h1")).toHaveText("f3");
});

test("Share outlasts a change of menu, fits a phone, and a reload keeps the whole case", async ({ page }) => {
  await open(page, LOOPS);
  await button(page, "Share").click();
  await page.getByLabel("Equations shown").selectOption("Equations: none");
  await expect(page.getByLabel("Link", { exact: true })).toHaveValue(/equations=none.*case=/);
  await page.setViewportSize({ width: 360, height: 700 });
  await expect(page.getByRole("button", { name: "Copy link" })).toBeInViewport({ ratio: 1 });
  expect(await page.getByRole("dialog").evaluate((box) => box.scrollWidth <= box.clientWidth)).toBe(true);
  await page.reload();
  await expect(page.locator(".functions li")).toHaveCount(3);
});

test("the arrow keys step after a stride is chosen", async ({ page }) => {
  await open(page, LOOPS);
  await button(page, "First step").click();
  await page.getByLabel("Stride").focus();
  await page.keyboard.press("ArrowRight");
  await expect.poll(() => stepNumber(page)).toBe(2);
  await expect(page.getByLabel("Stride")).toHaveValue("by instruction");
});

test("two halves that are dropped in turn are paired, and the start screen lists the case", async ({ page }) => {
  for (const half of ["before", "after"]) {
    await bring(page, "drop", readFileSync(`web/examples/dropped-reload.${half}.dot`, "utf8"), `${half}.dot`);
    await expect(page.locator(".case-title")).toContainText(`${half}.dot`);
    await expect(page.locator(".row").first()).toBeAttached();
  }
  await expect(verdict(page)).toHaveText("invalid");
  await expect.poll(() => storedCases(page)).toBe(3);
  await page.goto("./");
  await page.getByRole("link", { name: "before.dot, after.dot" }).click();
  await expect(verdict(page)).toHaveText("invalid");
});

test("a refused paste stays in its box", async ({ page }) => {
  const box = page.getByLabel("A dump or a link");
  await box.fill("no dump");
  for (const keys of ["Control+a", "Control+x", "Control+v"]) await page.keyboard.press(keys);
  await expect(page.getByRole("alert")).toContainText("not a dump");
  await expect(box).toHaveValue("no dump");
});

test("undo works in the graph and after a change of function, and a report says that it is edited", async ({
  page,
}) => {
  await bring(page, "drop", ra("use x@r0") + many(1, "g"), "a.ra");
  for (const [location, expected] of [
    ["r1", "invalid"],
    ["r0", "valid"],
    ["r2", "invalid"],
  ]) {
    if (location === "r1") await page.locator(".row .id").click();
    await page.getByLabel("Location 1").fill(location);
    await page.keyboard.press("Enter");
    await expect(verdict(page)).toHaveText(expected);
  }
  await page.getByRole("button", { name: "g0" }).click();
  await expect(page.locator(".top h1")).toHaveText("g0");
  await page.locator(".functions li").first().getByRole("button").click();
  await expect(verdict(page)).toHaveText("invalid");
  await page.keyboard.press("Control+z");
  await expect(verdict(page)).toHaveText("valid");
  await page.keyboard.press("Control+z");
  await button(page, "Report as Markdown").click();
  await expect(page.locator(".excerpt")).toContainText("This function was edited in regscope");
});

test("dragging text within the page is no drop, and the zoom buttons are opaque", async ({ page }) => {
  await open(page, LOOPS);
  const colour = await button(page, "Fit").evaluate((it) => getComputedStyle(it).backgroundColor);
  expect(colour).toBe("rgb(255, 255, 255)");
  await button(page, "Source").click();
  const taken = await page
    .locator(".source textarea")
    .last()
    .evaluate((area) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.setData("text/plain", "total");
      const send = (name: string) =>
        area.dispatchEvent(new DragEvent(name, { bubbles: true, cancelable: true, dataTransfer }));
      return ["dragstart", "dragover", "drop"].filter((name) => !send(name));
    });
  expect(taken).toEqual([]);
});
