import { readFileSync } from "node:fs";
import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { bring, button, counter, open, stepNumber, test } from "./support";

/** llc 22's `-print-changed=quiet` log of a loop with a call. */
const TALLY = "tests/fixtures/passes/tally.log";
const verdict = (page: Page) => page.getByRole("status");
const passes = (page: Page) => page.getByRole("navigation", { name: "Passes" });
const current = (page: Page) => passes(page).locator("[aria-current=true] .name");

async function choose(page: Page, name: string) {
  await passes(page).getByText(name, { exact: true }).click();
  await expect(page.locator(".side .pass code")).toHaveText(name);
}

/** From machine-cse on, an addition takes the wrong register. */
async function bringWrongLog(page: Page) {
  const [right, wrong] = ["ADD64rr %16:gr64", "ADD64rr %0:gr64"];
  const log = readFileSync(TALLY, "utf8");
  const early = log.slice(0, log.indexOf("*** IR Dump After Live Variable"));
  expect(early).toContain(right);
  await bring(page, "drop", early.replaceAll(right, wrong), "wrong.log");
  await expect(verdict(page)).toHaveText("invalid");
}

test("the start screen opens a real bug of the coalescer at the guilty instruction", async ({ page }) => {
  await expect(page.locator(".lead")).toContainText("machine passes");
  await page.getByRole("link", { name: /A real coalescer bug/ }).click();
  await expect(verdict(page)).toHaveText("invalid");
  await expect(page.locator(".side .pass code")).toHaveText("register-coalescer");
  await expect(page.locator(".headline")).toContainText("writes only %1.sub_8bit");
  await expect(page.locator(".row.guilty")).toContainText("OR8rr");
  await expect(page.locator(".row.guilty")).toBeInViewport();
  await expect(page.locator(".world .chip", { hasText: "%0=%0′" }).first()).toBeAttached();
});

test("the list has each pass's verdict, and the unchanged ones on request", async ({ page }) => {
  await open(page, TALLY);
  await expect(verdict(page)).toHaveText("valid");
  await expect(current(page)).toHaveText("greedy");
  await expect(passes(page).getByRole("button", { name: "not validated peephole-opt" })).toBeVisible();
  await expect(passes(page).getByRole("button", { name: "valid machine-cp,2" })).toBeAttached();
  await expect(passes(page).getByText("livevars")).toHaveCount(0);
  await button(page, "Show 3 unchanged").click();
  await choose(page, "livevars");
  await expect(page.locator(".headline")).toHaveText("This pass changed no instruction");
  await choose(page, "machine-cse");
  await expect(page.locator(".scope")).toHaveText(
    "regscope compared the dump after x86-isel with the one after machine-cse.",
  );
  await choose(page, "peephole-opt");
  await expect(page.locator(".side .pass")).toContainText("not validated");
  await expect(page.locator(".row.harmed")).toBeInViewport();
  await expect(page.locator(".row.guilty")).toHaveCount(0);
  await expect(verdict(page)).toHaveText("valid");
});

test("a pass's rows say in words and signs what it did, and its proof can be stepped", async ({ page }) => {
  await open(page, TALLY);
  await choose(page, "machine-sink");
  await expect(page.getByRole("group", { name: "Changes" })).toContainText("2 moved");
  await expect(page.locator(".row.moved").first()).toContainText("moved to bb.6#0");
  await expect(page.locator(".row.moved").first().getByRole("img", { name: "moved" })).toHaveText("↕");
  await button(page, "First step").click();
  await button(page, "Step forward").click();
  await expect.poll(() => stepNumber(page)).toBe(2);

  await choose(page, "machine-cse");
  await expect(page.locator(".row.deleted")).toBeInViewport();
  await expect(page.locator(".row.deleted")).toContainText("%4 = COPY %16−deleted");
  await page.keyboard.press("c");
  await expect(page.locator(".row.deleted.lit")).toBeAttached();
  await page.keyboard.press("c");
  await expect(page.locator(".row.rewritten.lit .differs")).toHaveText(["%4", "%16"]);
  await page.getByLabel("Blocks shown").selectOption("Changed blocks");
  await expect(page.locator(".world .heading strong")).toHaveText(["bb.3", "bb.4"]);

  await choose(page, "phi-node-elimination");
  await expect(page.locator(".row.new").first()).toContainText("new+");
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
});

test("the selected instruction stays where it is from pass to pass, though its block is renumbered", async ({
  page,
}) => {
  await open(page, TALLY);
  await choose(page, "prologepilog");
  await page.keyboard.press("/");
  await page.getByRole("searchbox", { name: "Search" }).fill("RET 0");
  await page.locator(".matches button").first().click();
  const row = page.locator(".row.lit");
  await expect(row).toBeInViewport();
  const [top, id] = [(await row.boundingBox()).y, await row.getAttribute("data-id")];
  for (const name of ["branch-folder", "machine-cp,2", "postrapseudos", "x86-expand-pseudo", "block-placement"]) {
    await page.keyboard.press(".");
    await expect(current(page)).toHaveText(name);
    await expect(row).toContainText("RET");
    await expect.poll(async () => Math.abs((await row.boundingBox())?.y - top)).toBeLessThan(2);
  }
  await expect(row).not.toHaveAttribute("data-id", id);
  for (let presses = 0; presses < 5; presses++) await page.keyboard.press(",");
  await expect(current(page)).toHaveText("prologepilog");
  await expect(row).toHaveAttribute("data-id", id);
});

test("a reload and a link keep the pass, and the link has no other", async ({ page }) => {
  await open(page, TALLY);
  await choose(page, "machine-cp,2");
  await expect(page).toHaveURL(/pass=machine-cp%2C2/);
  await page.reload();
  await expect(current(page)).toHaveText("machine-cp,2");
  const steps = await counter(page).textContent();
  await button(page, "Share").click();
  await page.goto(await page.getByLabel("Link", { exact: true }).inputValue());
  await expect(page.locator(".side .pass code")).toHaveText("machine-cp");
  await expect(counter(page)).toHaveText(steps);
  await expect(passes(page)).toHaveCount(0);
});

test("it opens at the first wrong pass, whose repair is kept apart from the other passes", async ({ page }) => {
  await bringWrongLog(page);
  await expect(current(page)).toHaveText("machine-cse");
  await expect(page.locator(".row.guilty")).toBeInViewport();
  await page
    .locator(".repairs li", { hasText: "read %16 instead of %0" })
    .getByRole("button", { name: "Try it" })
    .click();
  await expect(verdict(page)).toHaveText("valid");
  await expect(passes(page).getByRole("button", { name: "valid machine-cse", exact: true })).toBeVisible();

  await choose(page, "machine-sink");
  await expect(button(page, "Revert")).toHaveCount(0);
  await choose(page, "machine-cse");
  await button(page, "Compare").click();
  await expect(page.locator(".compare .differs")).toHaveCount(1);
  await button(page, "Revert").click();
  await expect(verdict(page)).toHaveText("invalid");
});

test("an edit of a pass that was right makes that pass and the function wrong", async ({ page }) => {
  await open(page, TALLY);
  await choose(page, "machine-sink");
  await button(page, "Source").click();
  const listing = page.locator(".source textarea").last();
  const text = await listing.inputValue();
  const at = text.lastIndexOf("ADD64rr %16");
  await listing.fill(text.slice(0, at) + text.slice(at).replace("%16", "%0"));
  await expect(verdict(page)).toHaveText("invalid");
  await expect(passes(page).getByRole("button", { name: "invalid machine-sink" })).toBeVisible();
});

test("a proof that assumes alias analysis says so", async ({ page }) => {
  await open(page, "tests/fixtures/passes/scheduled.log");
  await expect(verdict(page)).toHaveText("valid");
  await expect(page.locator(".assumption")).toContainText("Assuming LLVM's alias analysis");
  await open(page, TALLY);
  await choose(page, "machine-sink");
  await expect(page.locator(".assumption")).toHaveCount(0);
});

test("the Locations pane shows the frame, and the stack pointer at each instruction", async ({ page }) => {
  await open(page, TALLY);
  await choose(page, "prologepilog");
  await button(page, "Locations").click();
  const frame = page.getByRole("region", { name: "Stack frame" });
  await expect(frame.locator(".saved").first()).toHaveText("−48 8 Bsaved $rbx");
  await expect(frame.locator("li").last()).toHaveText("0 8 Breturn-address");
  await expect(frame.locator(".saved").last()).toHaveText("−8 8 Bsaved $rbp");
  const push = page.locator(".lines .line", { hasText: "PUSH64r $r14" });
  await expect(push.locator(".stack-pointer.moves")).toHaveText("−24");
  await push.locator(".code").click();
  await expect(frame.locator(".top-of-stack + li")).toContainText("saved $r14");
  await expect(frame.locator(".below.saved")).toHaveCount(3);

  await open(page, "web/examples/keep-result.log");
  await expect(page.locator(".headline")).toHaveText("the epilogue restores $rax over the result");
});
