import AxeBuilder from "@axe-core/playwright";
import { expect, type Locator, type Page } from "@playwright/test";
import { bring, button, LOOPS, open, test } from "./support";

const feedback = (page: Page) => page.locator(".feedback");
const link = (page: Page, name: string | RegExp) => page.getByRole("link", { name });

async function tabTo(page: Page, target: Locator) {
  await expect(target).toBeVisible();
  for (let presses = 0; presses < 150; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`Tab does not reach ${target}`);
}

async function press(page: Page, target: Locator) {
  await tabTo(page, target);
  await page.keyboard.press("Enter");
}

async function enter(page: Page, label: string | RegExp, text: string) {
  await tabTo(page, page.getByRole("textbox", { name: label }));
  await page.keyboard.press("Control+a");
  await page.keyboard.type(text);
}

async function start(page: Page, lesson: string, exercise: string) {
  await press(page, page.getByRole("navigation", { name: "Lessons" }).getByRole("link", { name: lesson }));
  await press(page, link(page, `Exercise: ${exercise}`));
}

test("predicting by keyboard says what is missing, and progress outlives a reload", async ({ page }) => {
  await start(page, "An equation is a promise", "predict");
  await enter(page, "Equations", "a=r0, sum=r2\n");
  await expect(feedback(page)).toContainText("b=r1 is missing: entry:0 reads b from r1.");
  await expect(feedback(page)).toContainText("sum=r2 is extra");
  await enter(page, "Equations", "b=r1 a=r0\n");
  await expect(feedback(page)).toHaveText("Right.");
  await page.reload();
  await expect(page.getByRole("textbox", { name: "Equations" })).toHaveValue("b=r1 a=r0");
  await button(page, "Lessons").click();
  await expect(page.getByRole("img", { name: "finished" })).toHaveCount(1);
});

test("finding by keyboard hides the fault until it is named", async ({ page }) => {
  await start(page, "What can go wrong", "find");
  await enter(page, "The guilty instruction", "3\n");
  await expect(feedback(page)).toContainText("This read suffers");
  await expect(page.locator(".row.guilty, .world .chip")).toHaveCount(0);
  await enter(page, "The guilty instruction", "1\n");
  await expect(feedback(page)).toContainText("Right.");
  await expect(page.locator(".row.guilty")).toContainText("v = mul u, u");
});

test("repairing by keyboard", async ({ page }) => {
  await start(page, "Copies and coalescing", "repair");
  await press(page, button(page, "Check"));
  await expect(feedback(page)).toContainText("old=r0 cannot hold");
  await press(page, button(page, "Edit the text"));
  const text = await page.getByRole("textbox", { name: /greedy.ra/ }).inputValue();
  await enter(page, /greedy.ra/, text.replaceAll("new@r0", "new@r1"));
  await expect(page.getByRole("status")).toHaveText("valid");
  await press(page, button(page, "Check"));
  await expect(feedback(page)).toHaveText("Right.");
});

test("allocating by keyboard counts the spills", async ({ page }) => {
  await start(page, "Spills and reloads", "allocate");
  const body =
    "registers int r0 r1\nfunction tight(a@r0, b@r1)\nentry:\nstack[0] <- r0\ns@r0 = add a@r0, b@r1\n" +
    "p@r0 = mul s@r0, b@r1\nr1 <- stack[0]\nq@r0 = sub p@r0, a@r1\nreturn q@r0\n";
  for (const [text, answer] of [
    [body.replace("entry:", "entry:\nstack[8] <- r1"), "it has 2 spills"],
    [body, "Right."],
  ]) {
    await enter(page, /tight.ra/, text);
    await press(page, button(page, "Check"));
    await expect(feedback(page)).toContainText(answer);
  }
});

test("the prose points at a step, and Back returns from it", async ({ page }) => {
  await page.goto("./#lesson=loops");
  await link(page, "the first visit to body").click();
  await expect(page.locator(".block.current")).toContainText("visit 1");
  await link(page, "This time").click();
  await expect(page.locator(".step .chip.broken")).toHaveText("✕step=r1");
  await page.goBack();
  await expect(page.locator(".block.current")).toContainText("visit 1");
});

test("of two pointers followed before the first is drawn, the second shows", async ({ page }) => {
  await page.goto("./#lesson=loops");
  await expect(page.locator(".block.current")).toBeVisible();
  const addresses = [link(page, "This time"), link(page, "the first visit to body")];
  await page.evaluate(
    async (hashes) => {
      for (const hash of hashes) {
        location.hash = hash ?? "";
        // The page gets its turn, but no answer of the worker's does.
        for (let turns = 0; turns < 20; turns++) await Promise.resolve();
      }
    },
    await Promise.all(addresses.map((pointer) => pointer.getAttribute("href"))),
  );
  await expect(page.locator(".block.current")).toContainText("visit 1");
});

test("the playground loads regalloc2 on demand, and a planted bug comes out on numbers", async ({ page }) => {
  await open(page, LOOPS);
  const fetched = () => page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  expect((await fetched()).join()).not.toMatch(/lesson_worker|lessons/);
  await page.goto("./#lesson=playground");
  await page.getByLabel("Registers").fill("2");
  await button(page, "Allocate").click();
  await expect(page.getByRole("status")).toHaveText("valid");
  await expect(page.locator(".row.inserted").first()).toContainText("stack[");
  await button(page, "Plant a bug").click();
  await expect(page.getByRole("status")).toHaveText("invalid");
  await expect(page.locator(".story")).toHaveCount(0);
  await button(page, "Show me").click();
  await button(page, "Run it").click();
  await expect(page.locator(".run .wrong").last()).toContainText(/reads \w+ = .*reads r\d = /);
  await page.keyboard.press("Escape");
  await page.getByRole("textbox", { name: "Your function" }).fill("before f(a)\nentry:\n    return a@r9\n");
  await button(page, "Allocate").click();
  await expect(feedback(page)).toContainText("r9");
});

test("a teacher's exercise travels by link, embeds, and grows for a projector", async ({ page, browser }) => {
  await open(page, LOOPS);
  await button(page, "Share").click();
  await page.getByText("For a course").click();
  await button(page, "Make it an exercise").click();
  await expect(page.locator(".exercise").first()).toContainText("Which instruction is guilty?");

  const student = await (await browser.newContext()).newPage();
  await student.goto(page.url().replace("#", "?embed&large#"));
  await expect(link(student, "Open in regscope")).toBeVisible();
  await expect(button(student, "Share")).toHaveCount(0);
  await expect(student.locator(".row").first()).toBeVisible();
  await button(student, "Fit").click();
  await student.locator(".row", { hasText: "one = const 1" }).locator(".id").click();
  await expect(student.getByLabel("The guilty instruction")).toHaveValue("4");
  await button(student, "Check").click();
  await expect(feedback(student)).toContainText("Right.");
  const height = async (each: Page) => (await each.locator(".lesson h2").boundingBox()).height;
  expect(await height(student)).toBeGreaterThan(1.3 * (await height(page)));
});

test("a dropped lesson's markup stays text, and a bad one names its line", async ({ page }) => {
  const figure = "```case f valid\nregisters int r0\nfunction f(a@r0)\nentry:\n    return a@r0\n```\n";
  await bring(page, "drop", `# Mine\r\n\n<b>bold</b> [go](javascript:alert(1))\n\n${figure}`, "mine.md");
  await expect(page.locator(".lesson")).toContainText("<b>bold</b> go");
  await expect(link(page, "go")).toHaveCount(0);
  await bring(page, "drop", "# Mine\n\n```find\nWhere?\n```\n", "bad.md");
  await expect(page.getByRole("alert")).toContainText("bad.md:3: an exercise must follow a case");
});

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe finds nothing serious in a lesson in ${colorScheme}`, async ({ page }) => {
    await page.emulateMedia({ colorScheme });
    await page.goto("./#lesson=reads-and-writes&function=2");
    await button(page, "Check").click();
    await expect(feedback(page)).toBeVisible();
    await button(page, "Run it").click();
    await expect(page.locator(".run")).toBeVisible();
    const { violations } = await new AxeBuilder({ page }).analyze();
    expect(violations.filter(({ impact }) => impact === "serious" || impact === "critical")).toEqual([]);
  });
}
