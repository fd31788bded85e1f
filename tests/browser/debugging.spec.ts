import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { bring, button, LOOPS, open, SLOT, stepNumber, test } from "./support";

const PAD = "web/examples/landing-pad.log";
const verdict = (page: Page) => page.getByRole("status");

/** A chain of loops, whose last block overwrites a parameter that it then reads. */
function chain(loops: number, rows: number) {
  const body = "    n@r1 = add n@r1\n".repeat(rows);
  const blocks = Array.from(
    { length: loops },
    (_, index) => `b${index}:\n${body}    branch n@r1 -> b${index}, b${index + 1}\n`,
  );
  return `registers int r0 r1 r2\nfunction chain(x@r0, n@r1)\nentry:\n    jump -> b0\n${blocks.join("")}b${loops}:\n    y@r0 = load\n    return x@r0\n`;
}

test("the story runs from where the value was made to the read, and each line leads to its place", async ({ page }) => {
  await open(page, SLOT);
  const lines = page.locator(".story li");
  await expect(lines.first()).toContainText("makes b:I/38 in %rax");
  await expect(lines.last()).toContainText("and finds a:I/37");
  await expect(page.locator(".cause")).toContainText("A shared slot");
  await expect(page.locator(".edge.taken").first()).toBeAttached();
  await lines.last().getByRole("button", { name: "L120:40" }).click();
  await expect(page.locator(".row.lit.harmed")).toBeInViewport();
});

test("an equation says which reads need it, and runs to where it appears", async ({ page }) => {
  await open(page, LOOPS);
  await page.locator(".world .chip", { hasText: "step=r1" }).first().click();
  await expect(page.locator(".why")).toContainText("head:2 reads step from r1");
  await button(page, "First step").click();
  await button(page, "Run until it appears").click();
  await expect(page.locator(".step .chip.added")).toContainText(["step=r1"]);
  const first = await stepNumber(page);
  await expect(page.locator(".why")).toContainText(`first appears at step ${first}`);
  await button(page, "Run until it changes").click();
  await expect.poll(() => stepNumber(page)).toBeGreaterThan(first);
});

test("an instruction shows what each location holds, by path where that varies", async ({ page }) => {
  await open(page, LOOPS);
  await page.locator(".row.harmed .id").click();
  await expect(page.locator(".holdings")).toContainText("varies by pathentry → head: stepbody → head: one");
});

test("the Locations pane marks the conflict, and draws only what is in view of 10,000 instructions", async ({
  page,
}) => {
  await bring(page, "drop", chain(100, 100), "chain.ra");
  await button(page, "Locations").click();
  await expect(page.locator(".conflict")).toBeInViewport();
  await expect(page.locator(".bar.on-path")).toHaveText("x");
  expect(await page.locator(".lines .line").count()).toBeLessThan(150);
  await page.locator(".locations").evaluate((pane) => pane.scrollTo(0, 0));
  await page.locator(".lines .line", { hasText: "jump" }).locator(".code").click();
  await expect(page.locator(".selection h2")).toContainText("entry:0");
});

test("the source is linked both ways, and an edit is checked, undone, and survives a reload", async ({ page }) => {
  await open(page, LOOPS);
  await page.locator(".row.harmed .id").click();
  await button(page, "Source").click();
  await expect(page.locator(".mark.lit")).toHaveAttribute("data-line", "9");
  const area = page.locator(".source textarea").last();
  await area.click({ position: { x: 60, y: (12 - 1) * 18 + 9 } });
  await expect(page.locator(".selection h2")).toContainText("body:4");

  const text = await area.inputValue();
  await area.fill(text.replaceAll("one@r1", "one@r3"));
  await expect(verdict(page)).toHaveText("valid");
  await area.press("Control+z");
  await expect(verdict(page)).toHaveText("invalid");
  await button(page, "Redo").click();
  await expect(verdict(page)).toHaveText("valid");
  await area.fill(text.replace("one@r1", "one@r9"));
  await expect(page.locator(".mark.error")).toHaveAttribute("data-line", "12");
  await expect(page.getByRole("alert")).toContainText("r9 is not a location");

  await page.reload();
  await expect(area).toHaveValue(/one@r9/);
  await button(page, "Revert").click();
  await expect(area).toHaveValue(text);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("one operand's location changes in place", async ({ page }) => {
  await bring(page, "paste", "registers int r0 r1\nfunction f(x@r0)\nentry:\n    return x@r1\n");
  await page.locator(".row .id").click();
  await page.getByLabel("Location 1").fill("r0");
  await page.getByLabel("Location 1").press("Enter");
  await expect(verdict(page)).toHaveText("valid");
  await expect(page.locator(".row .after")).toHaveText("return r0");
});

test("a repair is written into the dump, and compared with the original", async ({ page }) => {
  await open(page, PAD);
  await expect(page.locator(".repairs")).toContainText("Reload $x1 from %stack.0 before bb.2#b6.");
  await button(page, "Try it").click();
  await expect(verdict(page)).toHaveText("valid");
  await button(page, "Compare").click();
  await expect(page.locator(".compare mark")).toHaveText("$x1 = LDRXui %stack.0, 0");
});

test("another file's allocation is compared", async ({ page }) => {
  await open(page, LOOPS);
  await button(page, "Compare").click();
  const buffer = Buffer.from(readFileSync(LOOPS, "utf8").replaceAll("one@r1", "one@r3"));
  await page.getByLabel("Compare with files").setInputFiles({ name: "good.ra", mimeType: "text/plain", buffer });
  await expect(page.locator(".compare thead")).toContainText("good.ra: valid");
  await expect(page.locator(".compare mark")).toHaveText(["r1", "r3", "r1", "r3"]);
});

test("a case is reduced, and the result opens with the same fault", async ({ page }) => {
  await bring(page, "drop", chain(30, 100), "chain.ra");
  await button(page, "Reduce case").click();
  await button(page, "Open it").click();
  await expect(page.locator(".case-title")).toHaveText("chain.reduced.ra");
  await expect(page.locator(".headline")).toHaveText("r0 is overwritten while x is still needed");
  await expect(page.locator(".row")).toHaveCount(2);
});

test("a big graph has a map, folds its loops, shows only the path, and is searched and walked", async ({ page }) => {
  await bring(page, "drop", chain(40, 20), "chain.ra");
  await page.getByRole("img", { name: "Overview map" }).click({ position: { x: 50, y: 2 } });
  await expect(page.locator('[data-block="b0"]')).toBeInViewport();

  await page.getByLabel("Blocks shown").selectOption("Fold loops");
  await page.locator('[data-block="b39"]').getByText("unfold 21 instructions").click();
  await expect(page.locator('[data-block="b39"] .row').first()).toBeVisible();

  await page.getByLabel("Blocks shown").selectOption("Only the fault's path");
  await expect(page.locator(".block")).toHaveCount(2);
  await button(page, "Search").click();
  await page.getByRole("searchbox").fill("b17");
  await expect(page.locator(".matches button").first()).toContainText("b17");
  await page.keyboard.press("Enter");
  await expect(page.locator('[data-block="b17"]')).toBeInViewport();
  await page.keyboard.press("]");
  await expect(page.locator('[data-block="b18"]')).toBeInViewport();
  await page.keyboard.press("ArrowDown");
  await expect(page.locator('[data-block="b18"] .row.lit')).toBeInViewport();
});

test("the Markdown holds the story, the reduced case and a link that opens", async ({ page }) => {
  await open(page, PAD);
  await button(page, "Report as Markdown").click();
  const markdown = await page.locator(".excerpt").textContent();
  expect(markdown).toContain("2. `bb.1#1` spills `%2` from `$x8` to `%stack.0`.");
  expect(markdown).toContain("```\nra 1\n");
  await page.goto("about:blank");
  await page.goto(markdown.match(/\(<(.*)>\)/)[1]);
  await expect(page.locator(".cause")).toContainText("A missing reload");
});

test("the HTML export is the working page, with no network", async ({ page, browser }, info) => {
  await open(page, PAD);
  await button(page, "Step back").click();
  await expect(page).toHaveURL(/instruction=bb.1%235/);
  await button(page, "Export").click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: /^HTML/ }).click(),
  ]);
  await download.saveAs(info.outputPath("case.html"));

  const offline = await (await browser.newContext({ offline: true })).newPage();
  await offline.goto(pathToFileURL(info.outputPath("case.html")).href);
  await expect(verdict(offline)).toHaveText("invalid");
  expect(await stepNumber(offline)).toBe(await stepNumber(page));
  await button(offline, "Try it").click();
  await expect(verdict(offline)).toHaveText("valid");
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe finds nothing serious in the other panes in ${colorScheme}`, async ({ page }) => {
    await page.emulateMedia({ colorScheme });
    await open(page, PAD);
    await button(page, "Try it").click();
    await expect(verdict(page)).toHaveText("valid");
    for (const [pane, content] of [
      ["Locations", ".bar"],
      ["Source", ".sheet"],
      ["Compare", "mark"],
    ]) {
      await button(page, pane).click();
      await expect(page.locator(content).first()).toBeAttached();
      const { violations } = await new AxeBuilder({ page }).analyze();
      expect(violations.filter(({ impact }) => impact === "serious" || impact === "critical")).toEqual([]);
    }
  });
}
