import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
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
  await expect(page.locator(".finding")).toContainText("%rbx is destroyed");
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

for (const part of ["worker_loader.js", "worker.js", "worker_bg.wasm"]) {
  test(`a checker whose ${part} does not load says so, and is tried again`, async ({ page, context }) => {
    await context.route(`**/${part}`, (route) => route.fulfill({ status: 404 }));
    await page.locator("input[type=file]").setInputFiles(LOOPS);
    await expect(page.getByRole("alert")).toContainText("the checker could not be loaded");
    await expect(page.locator(".progress")).toHaveCount(0);
    await context.unrouteAll();
    await open(page, LOOPS);
    await expect(page.getByRole("alert")).toHaveCount(0);
  });
}

test("a lesson whose worker does not load says so", async ({ page, context }) => {
  await context.route("**/lesson_worker_bg.wasm", (route) => route.fulfill({ status: 404 }));
  await page.getByRole("link", { name: "Take the course." }).click();
  await expect(page.getByRole("alert")).toContainText("the lesson's helper could not be loaded");
});

test("a packed CI log opens, and each file that cannot be read is named", async ({ page }) => {
  const log = readFileSync("web/examples/landing-pad.log", "utf8").replace(/^/gm, "2026-03-01T10:11:12.1234567Z ");
  const file = (name: string, buffer: Buffer) => ({ name, buffer, mimeType: "application/octet-stream" });
  const empty = Array.from({ length: 6 }, (_, index) => file(`empty${index}.log`, Buffer.alloc(0)));
  await page.locator("input[type=file]").setInputFiles([file("ci.log.gz", gzipSync(log)), ...empty]);
  await expect(page.getByRole("status")).toHaveText("invalid");
  await page.getByText("and 2 more").click();
  await expect(page.getByText("empty5.log: the file is empty")).toBeVisible();
});

test("the page opens at the function where the dump is cut", async ({ page }) => {
  const text = (name: string, directive: string) => `function ${name}(x@r0)\n${directive}\nentry:\n    return x@r0\n`;
  const functions = [
    text("whole", ""),
    text("odd", '!inconclusive not-understood "odd"'),
    text("cut", '!inconclusive truncated "cut"'),
  ];
  await bring(page, "paste", `registers int r0\n${functions.join("")}`);
  await expect(page.locator(".top h1")).toHaveText("cut");
});

test("a verdict with a scope is never shown without it", async ({ page }) => {
  await bring(
    page,
    "paste",
    'registers int r0\nfunction f(x@r0)\n!scope "compared A with B"\nentry:\n    return x@r0\n',
  );
  await expect(page.locator(".headline")).toHaveText(/^Between the two dumps compared/);
  await expect(page.getByText("regscope compared A with B.")).toBeInViewport();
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
