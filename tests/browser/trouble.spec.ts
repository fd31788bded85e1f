import { readFileSync } from "node:fs";
import AxeBuilder from "@axe-core/playwright";
import { expect } from "@playwright/test";
import { bring, button, counter, LOOPS, open, test } from "./support";

const link = readFileSync("tests/fixtures/links-v1.tsv", "utf8").split("\n")[1]?.split("\t").pop();

test("bad input names its line, and the open case stays open", async ({ page }) => {
  await open(page, LOOPS);
  await bring(page, "drop", "function f()\nentry:\n    x@r9 = load\n", "typo.ra");
  await expect(page.getByRole("alert")).toContainText("typo.ra:3: r9 is not a location");
  await button(page, "Step back").click();
  await expect(counter(page)).toHaveText("step 15 of 20");
  await expect(page.locator(".row.current")).toContainText("n = sub n, one");
});

test("a link to another copy of the page opens when it is pasted", async ({ page }) => {
  await bring(page, "paste", link);
  await expect(page.locator(".headline")).toContainText("%rbx is destroyed");
});

test("a cut-off link and a newer link say so", async ({ page }) => {
  const fragment = link.slice(link.indexOf("#"));
  await page.goto(`./${fragment.slice(0, -40)}`);
  await expect(page.getByRole("alert")).toContainText("cut off");
  await page.goto(`./${fragment.replace("v=1", "v=2")}`);
  await expect(page.getByRole("alert")).toContainText("newer regscope");
  await expect(page.getByText("Try an example")).toBeVisible();
});

test("a link too long for an issue comment gets a warning", async ({ page }) => {
  const noise = Array.from({ length: 9000 }, (_, index) => `    op ${Math.sin(index).toString(36)}`).join("\n");
  await bring(page, "paste", `function long()\nentry:\n${noise}\n`);
  await button(page, "Share").click();
  await expect(page.getByRole("dialog")).toContainText("more than an issue comment holds");
  expect(await page.locator(".row").count()).toBeLessThan(200);
});

test("a worker that dies is reported and restarted, and the input is kept", async ({ page }) => {
  await open(page, LOOPS);
  await page.workers()[0].evaluate(() => {
    // The worker panics when it cannot answer.
    globalThis.postMessage = () => {
      throw new Error("refused");
    };
  });
  await button(page, "Step back").click();
  await expect(page.getByRole("alert")).toContainText("was restarted");
  await expect(page.locator(".row").first()).toBeVisible();
  await button(page, "First step").click();
  await expect(page.locator(".step .card")).toContainText("At the end of done");
});

test("names stay text", async ({ page }) => {
  await bring(page, "paste", 'registers int r0\nfunction "<img src=x>"("<b>x"@r0)\nentry:\n    return "<b>x"@r0\n');
  await expect(page.locator(".top h1")).toHaveText("<img src=x>");
  await expect(page.locator(".world .chip").first()).toHaveText("<b>x=r0");
  await expect(page.locator("img")).toHaveCount(0);
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe finds nothing serious in ${colorScheme}`, async ({ page }) => {
    const serious = async () => {
      const { violations } = await new AxeBuilder({ page }).analyze();
      return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    };
    await page.emulateMedia({ colorScheme });
    expect(await serious()).toEqual([]);
    await open(page, LOOPS);
    expect(await serious()).toEqual([]);
  });
}

test("every example opens at a fault", async ({ page }) => {
  const addresses = await page.locator("a.example").evaluateAll((all) => all.map((one) => one.getAttribute("href")));
  expect(addresses.length).toBeGreaterThan(5);
  for (const address of addresses) {
    await page.goto("about:blank");
    await page.goto(`./${address}`);
    await expect(page.locator(".row.guilty").first()).toBeInViewport();
  }
});
