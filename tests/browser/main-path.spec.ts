import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect } from "@playwright/test";
import { bring, button, counter, LOOPS, open, SLOT, stepNumber, test } from "./support";

test("drop a failing dump, read the fault, step, share, and find the same state elsewhere", async ({
  page,
  browser,
}) => {
  await bring(page, "drop", readFileSync(SLOT, "utf8"), "annot.dot");
  await expect(page.getByRole("status")).toHaveText("invalid");
  await expect(page.locator(".headline")).toHaveText("s[i:0] is overwritten at L101:59 while b:I/38 is still needed");
  await expect(page.locator(".story")).toContainText("L120:40 reads %rsi expecting b:I/38");
  await expect(page.locator(".row.guilty", { hasText: "s[i:0] := %rbx (spill)" })).toBeInViewport({ ratio: 1 });

  const atFault = await stepNumber(page);
  await expect(page.locator(".step .chip.broken")).toHaveText("✕b:I/38=%rbx");
  await button(page, "Step forward").click();
  await expect(counter(page)).toContainText(`step ${atFault + 1} of`);
  for (let press = 0; press < 4; press++) await button(page, "Step back").click();
  await expect(counter(page)).toContainText(`step ${atFault - 3} of`);
  await page.locator(".story").getByRole("button", { name: "s[i:0]" }).first().click();
  await expect(page.locator(".operand.lit").first()).toHaveText("s[i:0]");

  await button(page, "Share").click();
  await expect(page.getByRole("dialog")).toContainText("contains this function's code");
  await expect(page.getByRole("dialog")).toContainText("run regscope open with the link");
  const link = await page.getByLabel("Link", { exact: true }).inputValue();
  expect(link.length).toBeLessThan(8000);

  const other = await (await browser.newContext()).newPage();
  await other.goto(link);
  await expect(counter(other)).toHaveText(await counter(page).textContent());
  await expect(other.locator(".side")).toHaveText(await page.locator(".side").textContent());
  for (const each of [page, other]) await button(each, "Fit").click();
  await expect(async () => {
    expect(await other.locator(".block").allTextContents()).toEqual(await page.locator(".block").allTextContents());
  }).toPass();
  await expect(other.locator(".story .lit").first()).toHaveText("s[i:0]");
});

test("stepping by instruction, block and iteration, by keys, timeline and play", async ({ page }) => {
  await open(page, LOOPS);
  const boxes = () =>
    page.locator(".block, .row").evaluateAll((all) => all.map((one) => JSON.stringify(one.getBoundingClientRect())));
  const atFault = await boxes();
  await button(page, "First step").click();
  await expect(page.locator(".step .card")).toContainText("At the end of done");
  await expect(page.locator(".worklist p")).toHaveText("done (now), body, head, entry");
  await page.keyboard.press("ArrowRight");
  await expect(page.locator(".world .chip.added")).toHaveText("+total=r2");

  await page.getByLabel("Stride").selectOption("by block");
  await button(page, "Step forward").click();
  await expect(page.locator(".row.current")).toContainText("one = const 1");
  await page.getByLabel("Stride").selectOption("by iteration");
  await button(page, "Step forward").click();
  await expect(page.locator(".row.current")).toContainText("total = const 0");

  await button(page, "Play").click();
  await expect(page.locator(".step h2")).toContainText("An equation breaks");
  await expect(button(page, "Play")).toBeVisible();
  await page.getByRole("slider").fill("3");
  await expect(counter(page)).toHaveText("step 3 of 20");
  await button(page, "Last step").click();
  await expect(page.locator(".worklist")).toContainText("every block is up to date");
  await button(page, "Next fault").click();
  await expect(counter(page)).toHaveText("step 16 of 20");
  expect(await boxes()).toEqual(atFault);
});

test("a pair opens in either order, and each example opens at a fault", async ({ page }) => {
  await open(page, "web/examples/dropped-reload.after.dot", "web/examples/dropped-reload.before.dot");
  await expect(page.locator(".headline")).toHaveText("a reload of s[i:0] to %rbx is missing before L103:13");
  await expect(page.locator(".consequence")).toHaveText("So %rbx is destroyed while b:I/38 is still needed.");
  await page.getByRole("link", { name: "regscope" }).click();
  await expect(page.locator(".example").first()).toBeVisible();
  const count = await page.locator(".example").count();
  for (let index = 0; index < count; index++) {
    await page.locator(".example").nth(index).click();
    await expect(page.getByRole("status")).toHaveText("invalid");
    await expect(page.locator(".row.guilty").and(page.locator(":visible")).first()).toBeAttached();
    await page.goBack();
  }
});

test("a place that is saved late does not overwrite the entry that Back went to", async ({ page }) => {
  await open(page, LOOPS);
  await page.getByRole("button", { name: "retry" }).click();
  await expect(page).toHaveURL(/function=2/);
  await button(page, "First step").evaluate((step: HTMLElement) => {
    step.click();
    history.replaceState(null, "", "#elsewhere");
  });
  await page.waitForTimeout(1000);
  await expect(page).toHaveURL(/#elsewhere$/);
});

test("reload and Back keep the place", async ({ page }) => {
  await open(page, LOOPS);
  await page.getByRole("button", { name: "retry" }).click();
  await expect(page.getByRole("status")).toHaveText("valid");
  await button(page, "First step").click();
  await button(page, "Step forward").click();
  await expect(page).toHaveURL(/function=2&block=give_up&instruction=7/);
  await page.reload();
  await expect(counter(page)).toContainText("step 2 of");
  await expect(page.locator(".top h1")).toHaveText("retry");
  await page.goBack();
  await expect(page.getByRole("status")).toHaveText("invalid");
});

test("pan, zoom, fit, search and walk", async ({ page }) => {
  await open(page, LOOPS);
  const head = page.locator("[data-block=head]");
  const start = await head.boundingBox();
  await page.mouse.move(300, 300);
  await page.mouse.down();
  await page.mouse.move(340, 360, { steps: 3 });
  await page.mouse.up();
  await expect.poll(async () => Math.round((await head.boundingBox()).y - start.y)).toBe(60);
  await page.mouse.wheel(0, -300);
  await expect.poll(async () => (await head.boundingBox()).width).toBeGreaterThan(start.width * 1.1);
  await button(page, "Fit").click();
  await expect.poll(() => head.boundingBox()).toEqual(start);

  await page.keyboard.press("/");
  await page.getByRole("searchbox", { name: "Search" }).fill("sub");
  await page.locator(".matches button").first().click();
  await expect(page.locator(".selection h2")).toContainText("Instruction body:5");
  await page.keyboard.press("ArrowDown");
  await expect(page.locator(".row.lit")).toContainText("jump → head");
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keys" })).toBeVisible();
});

test("a choice of target checks the case again", async ({ page }) => {
  await open(page, SLOT);
  await expect(page.locator(".side")).toContainText("assumed target amd64");
  await page.getByLabel("Target").selectOption("amd64-asan");
  await expect(page).toHaveURL(/target=amd64-asan/);
  await expect(page.getByLabel("Target")).toHaveValue("amd64-asan");
  await expect(page.locator(".side")).not.toContainText("assumed target");
});

test("export gives a file", async ({ page }) => {
  await open(page, LOOPS);
  await button(page, "Export").click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "SVG" }).click(),
  ]);
  expect(download.suggestedFilename()).toBe("count_down.svg");
  expect(readFileSync(await download.path(), "utf8")).toContain("count_down: invalid");
});

test("the real LLVM miscompile opens from the first screen, with only its own target's table", async ({ page }) => {
  const tables: string[] = [];
  page.context().on("request", (request) => {
    if (request.url().includes("/tables/")) tables.push(request.url().split("/").pop());
  });
  await page.getByRole("link", { name: /A real miscompile/ }).click();
  await expect(page.getByRole("status")).toHaveText("invalid");
  await page.locator(".story").getByRole("button", { name: "bb.2#5" }).click();
  await expect(page.locator(".row.harmed")).toContainText("BL @show");
  await expect(page.locator(".row.harmed")).not.toContainText("regmask");
  await expect(page.locator(".selection")).toContainText("regmask");
  expect(tables).toEqual(["aarch64.txt"]);
});

test("a log of many functions lists its failure first, and can be filtered", async ({ page }) => {
  const wrong = readFileSync("web/examples/landing-pad.log", "utf8");
  const right = wrong
    .replace(/^( {2}BL @show)/gm, "  $x1 = LDRXui %stack.0, 0\n$1")
    .replace(/^ {2}\$x1 = LDRXui.*\n/m, "");
  const logs = Array.from({ length: 300 }, (_, index) =>
    (index === 250 ? wrong : right).replaceAll("pad_arg", `f${index}_`),
  );
  await bring(page, "drop", logs.join(""), "many.log");
  const functions = page.getByRole("navigation", { name: "Functions" });
  await expect(functions).toContainText("1 of 300 invalid");
  await expect(functions.getByRole("button").first()).toContainText("f250_");
  await expect(page.locator(".top h1")).toHaveText("f250_");
  await page.getByLabel("Filter functions").fill("f29");
  await expect(functions.getByRole("button")).toHaveCount(11);
});

test("a dropped folder opens its dumps, and names its other files", async ({ page }) => {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [resolve("tests/fixtures")], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"] as const) {
    await session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  }
  await expect(page.getByRole("navigation", { name: "Functions" })).toContainText("t_add");
  await expect(page.locator(".notice")).toContainText("passed over fixtures/links-v1.tsv");
  await expect(page.getByRole("alert")).toContainText("fixtures/storage-v1.json: this is not a dump");
});
