import { expect, type Page } from "@playwright/test";
import { bring, button, LOOPS, open, ra, test } from "./support";

const chips = (page: Page, kind: string) => page.locator(`.world .chip.${kind}`);

test("the headline, the red row, the line and the mark in Locations agree on the culprit", async ({ page }) => {
  const spills = Array.from({ length: 40 }, (_, index) => `stack[${8 * index}] <- r0`).join("|");
  await bring(
    page,
    "drop",
    ra(`${spills}|stack[400] <- r1|call clobbers r1|r1 <- stack[312]|use y@r1|use x@stack[312]`),
    "a.ra",
  );
  await expect(page.locator(".headline")).toHaveText("entry:42 takes y from stack[312], which holds something else");
  await expect(page.locator(".row.guilty")).toHaveAttribute("data-id", "42");
  await expect(page.locator(".finding")).toContainText("a.ra:46");
  await button(page, "Locations").click();
  await expect(page.locator(".conflict")).toBeInViewport();
});

test("an abridged row says what it needs, settles and rewrites, and a pin follows a value", async ({ page }) => {
  await bring(
    page,
    "drop",
    ra("stack[0] <- r1|z@r1 = neg x@r0|w@r2 = copy z@r1|r1 <- stack[0]|use w@r2, y@r1"),
    "a.ra",
  );
  await page.getByLabel("Equations shown").selectOption("Equations: changes");
  await expect(chips(page, "needs")).toHaveText(["+x=r0", "+z=r1", "+y=r1", "+w=r2"]);
  await expect(chips(page, "settles")).toHaveText(["−z=r1", "−w=r2"]);
  await expect(chips(page, "rewrites")).toHaveText(["y=r1→stack[0]", "y=stack[0]→r1"]);

  await page.locator(".row .operand", { hasText: /^y$/ }).click();
  await button(page, "Pin y").click();
  await expect(button(page, "Unpin y")).toBeVisible();
  await chips(page, "label").first().click();
  await expect(page.locator(".selection")).toContainText("Needed before it · 2");
  await expect(chips(page, "lit")).toHaveCount(5);
  await expect(page).toHaveURL(/pin-value=y/);
  await page.keyboard.press("p");
  await expect(chips(page, "lit")).toHaveCount(0);
});

test("a part is not listed beside its whole, and junk is never green", async ({ page }) => {
  await bring(page, "drop", ra("use x[0..4]@r0[0..4]|use x@r0"), "a.ra");
  await expect(page.locator(".strip").first().locator(".chip")).toHaveText(["x=r0"]);
  await page.goto("./#example=llvm-landing-pad");
  await expect(page.locator(".step .chip.broken", { hasText: "=junk" })).toBeVisible();
  await expect(page.locator(".chip.added", { hasText: "=junk" })).toHaveCount(0);
});

test("a valid function leads with its cost, whose loops and values are links into a tinted graph", async ({ page }) => {
  await open(page, LOOPS);
  await page.getByRole("button", { name: "sum_of_cubes" }).click();
  await expect(page.locator(".cost tbody tr")).toHaveText(["count2200", "weighted202000"]);
  await expect(page.locator(".cost .values li").first()).toContainText("No register across the call loop:3");
  await page.locator(".cost .loops").getByRole("button", { name: "loop" }).click();
  await expect(page.locator(".block.lit")).toHaveAttribute("style", /--heat:100%/);
  await expect(page.locator("[data-block=done]")).toHaveAttribute("style", /--heat:0%/);
});

test("search finds labels and equations, counts, unfolds, and works by keys", async ({ page }) => {
  await open(page, LOOPS);
  await page.getByRole("button", { name: "sum_of_cubes" }).click();
  await page.getByLabel("Blocks shown").selectOption("Fold loops");
  await expect(page.locator(".row", { hasText: "call cube" })).toHaveCount(0);
  await button(page, "Search").click();
  for (const [query, count, first] of [
    ["nowhere", "Nothing matches.", null],
    ["sum=stack[8]", "1 match", "sum=stack[8]"],
    ["loop:3", "1 match", "call cube"],
    ["cube", "3 matches", "cube"],
  ]) {
    await page.getByRole("searchbox", { name: "Search" }).fill(query);
    await expect(page.locator(".search > p")).toHaveText(count);
    if (first) await expect(page.locator(".matches li").first()).toContainText(first);
  }
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(page.locator(".row.lit")).toContainText("call cube");
  await expect(page.locator(".row.lit")).toBeInViewport();
});

test("search finds a position in the source", async ({ page }) => {
  await page.goto("./#example=gcc-stale");
  await button(page, "Search").click();
  await page.keyboard.type("stale.c:9:41");
  await expect(page.locator(".matches")).toContainText("[@first]");
});

test("Compare marks the culprit, warns of another program, and survives a reload", async ({ page }) => {
  await bring(page, "drop", ra("z@r2 = load|use z@r2, y@r2"), "a.ra");
  await button(page, "Compare").click();
  const compare = (text: string) =>
    page
      .getByLabel("Compare with files")
      .setInputFiles({ name: "b.ra", mimeType: "text/plain", buffer: Buffer.from(text) });
  await compare(ra("z@r2 = load|use z@r2, y@r1"));
  await expect(page).toHaveURL(/with=/);
  await page.reload();
  await expect(page.locator(".compare .differs")).toHaveCount(1);
  await expect(page.locator(".compare .differs .guilty")).toHaveCount(1);
  await expect(page.locator(".compare .warning")).toHaveCount(0);
  await compare(ra("use y@r1"));
  await expect(page.locator(".compare .warning")).toContainText("not the same program");
});
