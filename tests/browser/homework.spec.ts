import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, type Page } from "@playwright/test";
import { bring, button, test } from "./support";

const feedback = (page: Page) => page.locator(".feedback");
const verdict = (page: Page) => page.getByRole("status");
const FIGURE = "```case f valid\nregisters int r0\nfunction f(a@r0)\nentry:\n    return a@r0\n```\n";
const LESSONS = readFileSync("web/lessons/index.tsv", "utf8").trim().split("\n");

async function allocate(page: Page, registers: string) {
  await page.goto("./#lesson=playground");
  await page.getByLabel("Registers").fill(registers);
  await button(page, "Allocate").click();
  await expect(verdict(page)).toHaveText("valid");
}

test("a judgement goes when the answer changes, and saved answers are graded by the command", async ({
  page,
}, info) => {
  await page.goto("./#lesson=spills&function=1");
  await page.getByLabel("The guilty instruction").fill("4");
  await button(page, "Check").click();
  await expect(feedback(page)).toContainText("Right.");
  await page.getByRole("link", { name: "Exercise: allocate" }).click();
  await expect(page.locator(".top h1")).toHaveText("tight");
  await button(page, "Check").click();
  await expect(feedback(page)).toContainText("Not yet.");
  const solution = await page.locator(".exercise details pre").textContent();
  await page.getByRole("textbox", { name: /tight.ra/ }).fill(`registers int r0 r1\n${solution}`);
  await expect(feedback(page)).toHaveCount(0);
  await expect(verdict(page)).toHaveText("valid");

  const saving = page.waitForEvent("download");
  await button(page, "Save my answers").click();
  await (await saving).saveAs(info.outputPath("answers/first.json"));
  const table = execFileSync("target/debug/regscope", ["grade", "spills", info.outputPath("answers")], {
    encoding: "utf8",
  });
  expect(table).toMatch(/first.json +right +right +2 of 2/);
});

test("a planted bug is found at its row, and neither Revert nor a reload loses the allocation", async ({ page }) => {
  await allocate(page, "3");
  const rows = () => page.locator(".row .after").allTextContents();
  await button(page, "Fit").click();
  await expect(page.locator(".row", { hasText: "return" })).toBeVisible();
  const sound = await rows();
  await button(page, "Plant a bug").click();
  await expect.poll(rows).not.toEqual(sound);
  await page.getByLabel("The guilty instruction").fill("13");
  await button(page, "Check").click();
  await expect(feedback(page)).toContainText("Right.");
  await button(page, "Revert").click();
  await expect(verdict(page)).toHaveText("valid");

  await page.getByLabel("Registers").fill("4");
  await button(page, "Allocate").click();
  await expect.poll(rows).not.toEqual(sound);
  await button(page, "Plant a bug").click();
  await expect(verdict(page)).toHaveText("invalid");
  await button(page, "Large type").click();
  await page.reload();
  await expect(verdict(page)).toHaveText("valid");
  await expect(page.getByLabel("Registers")).toHaveValue("4");
  await expect(page.locator(".page.large")).toBeVisible();
});

test("the playground exports, shares its program, and drops its verdict when it refuses", async ({ page, browser }) => {
  await allocate(page, "3");
  await expect(button(page, "Export")).toBeVisible();
  const program = "before mine(a, b)\nentry:\n    call g, a@r0, b@r0\n    return\n";
  await page.getByRole("textbox", { name: "Your function" }).fill(program);
  await button(page, "Allocate").click();
  await expect(feedback(page)).toContainText("two values in r0");
  await expect(verdict(page)).toHaveText("well-formed");
  await button(page, "Share").click();
  const link = await page.getByLabel("Link", { exact: true }).inputValue();

  const other = await (await browser.newContext()).newPage();
  await other.goto(page.url().split("#")[0]);
  await expect(other.getByText("Nothing leaves your browser.")).toBeVisible();
  await bring(other, "paste", link);
  await expect(other.getByRole("textbox", { name: "Your function" })).toHaveValue(program);
});

test("a dropped lesson shows its Markdown, and its problems at their lines", async ({ page }) => {
  const text = `# Mine\n\n${FIGURE}\n\`\`\`find\nIs it *here*?\n\`\`\`\n\n# More\n\n| a |\n|---|\n| b |\n\n---\n`;
  await bring(page, "drop", text, "mine.MD");
  await expect(page.getByRole("alert")).toContainText("mine.MD:10: the case above is valid");
  await expect(page.locator(".lesson :is(h2, h3, em, th, td)")).toHaveText(["Mine", "here", "More", "a", "b"]);
  await bring(page, "drop", `# Other\n\n${FIGURE}`, "other.markdown");
  await expect(page.locator(".lesson h2")).toHaveText("Other");
});

test("a link to an exercise scrolls to it, and an embedded one leaves its host alone", async ({ page, baseURL }) => {
  const frame = `<iframe width="900" height="500" src="${baseURL}?embed#lesson=spills&function=2"></iframe>`;
  await page.route("**/host.html", (route) =>
    route.fulfill({ contentType: "text/html", body: `<!doctype html><div style="height:3000px"></div>${frame}` }),
  );
  await page.goto("./host.html");
  const embedded = page.frameLocator("iframe");
  await expect(embedded.getByRole("textbox", { name: /tight.ra/ })).toBeAttached();
  await embedded.getByRole("button", { name: "Check" }).dispatchEvent("click");
  await expect(embedded.locator(".feedback")).toBeAttached();
  expect(await page.evaluate(() => scrollY)).toBe(0);
  await page.goto("./#lesson=spills&function=2");
  await expect(page.getByRole("link", { name: "Exercise: allocate" })).toBeInViewport();
});

test("on a tablet, Next starts at the top, and a row's explanation and the zoom are in view", async ({ page }) => {
  await page.setViewportSize({ width: 820, height: 1180 });
  await page.goto("./#lesson=forward");
  await page.getByRole("link", { name: "row 2" }).click();
  await expect(page.locator(".selection h2")).toBeInViewport();
  await expect(page.locator(".selection")).toContainText("Needed before it");
  await button(page, "Clear the selection").click();
  for (const name of ["Fit", "Zoom in", "Large type"]) await expect(button(page, name)).toBeVisible();
  await page.getByRole("link", { name: /^Next/ }).click();
  await expect(page.locator(".lesson h2")).toHaveText("Reading a real failure");
  await expect.poll(() => page.evaluate(() => scrollY)).toBe(0);
});

test("a lesson shows cost only where the student allocates", async ({ page }) => {
  await page.goto("./#lesson=spills");
  await expect(page.locator(".untinted .step")).toBeVisible();
  await expect(page.locator(".cost")).toHaveCount(0);
  await page.goto("./#lesson=cost");
  await expect(page.locator(".cost tbody tr")).toHaveText(["count2200", "weighted112000"]);
});

test("every lesson opens without an error", async ({ page }) => {
  test.slow();
  for (const [name, title] of LESSONS.map((line) => line.split("\t"))) {
    await page.goto(`./#lesson=${name}`);
    await expect(page.locator(".lesson h2")).toHaveText(title);
    await expect(page.locator(".figure.current")).toBeVisible();
    await expect(page.getByRole("alert")).toHaveCount(0);
  }
});
