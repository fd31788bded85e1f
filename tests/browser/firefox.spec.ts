// Playwright drives only its own build of Firefox, so Puppeteer drives the stock one.

import { test as base, expect } from "@playwright/test";
import { launch, type Page } from "puppeteer-core";
import { SLOT } from "./support";

const test = base.extend<{ firefox: Page }>({
  firefox: async ({ baseURL }, use) => {
    const browser = await launch({ browser: "firefox", executablePath: process.env.FIREFOX });
    const [page, errors] = [await browser.newPage(), []];
    page.on("pageerror", (error) => errors.push(error));
    await page.setViewport({ width: 1280, height: 720 });
    await page.goto(baseURL);
    await use(page);
    await browser.close();
    expect(errors).toEqual([]);
  },
});
test.slow();

const text = (page: Page, selector: string) =>
  expect.poll(() => page.$$eval(selector, (all) => all.map((one) => one.textContent).join("\n")));
const press = (page: Page, name: string) => page.locator(`::-p-aria(${name}[role="button"])`).click();

test("Firefox opens a dump at its fault, steps, keeps its place, and shares it", async ({ firefox: page }) => {
  await (await page.waitForSelector("input[type=file]")).uploadFile(SLOT);
  await text(page, ".headline").toBe("s[i:0] is overwritten at L101:59 while b:I/38 is still needed");
  await text(page, ".step .chip.broken").toBe("✕b:I/38=%rbx");
  expect(await (await page.waitForSelector(".row.guilty")).isIntersectingViewport()).toBe(true);

  await press(page, "First step");
  await page.keyboard.press("ArrowRight");
  await text(page, "body").toContain("step 2 of");
  await expect.poll(() => page.evaluate(() => location.hash)).toContain("instruction=");
  await page.reload();
  await text(page, "body").toContain("step 2 of");

  await press(page, "Share");
  const link = await (await page.waitForSelector("[aria-label=Link]")).evaluate((box: HTMLInputElement) => box.value);
  const other = await (await page.browser().createBrowserContext()).newPage();
  await other.goto(link);
  await text(other, "body").toContain("step 2 of");
  await text(other, "[role=status]").toBe("invalid");
});

test("Firefox opens the LLVM example, repairs it, and opens a lesson", async ({ firefox: page }) => {
  await page.locator(".example ::-p-text(A real miscompile)").click();
  await page.locator(".story button::-p-text(bb.2#5)").click();
  await text(page, ".row.harmed").toContain("BL @show");
  await page.locator(".repairs button::-p-text(Try it)").click();
  await text(page, "[role=status]").toBe("valid");

  await page.locator("a.brand").click();
  await page.locator("a::-p-text(Take the course)").click();
  await page.waitForSelector(".lesson");
  await page.waitForSelector(".row");
  await text(page, "[role=alert]").toBe("");
});
