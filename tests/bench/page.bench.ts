// Times the release page. `cargo xtask bench page` runs this, and docs/performance.md has the method.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { type Browser, expect, type Page, test } from "@playwright/test";

const OXCAML = `${process.env.REGSCOPE_CORPUS ?? "../shared/corpus"}/oxcaml`;
const row = (work: string, result: string) => console.log(`| ${work} | ${result} |`);
const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];

async function visit(page: Page) {
  await page.goto("about:blank");
  await page.goto("./");
  await expect(page.getByText("Nothing leaves your browser.")).toBeVisible();
  await page.waitForTimeout(300);
}

/** Milliseconds from the drop to the frame after the first row is in the page. */
async function drop(page: Page, files: string[]) {
  // A person takes at least this long to find a file.
  await page.mouse.move(100, 100);
  await page.waitForTimeout(700);
  await page.evaluate(() => {
    const done = new Promise((resolve) => {
      let start = 0;
      document.addEventListener("change", () => (start = performance.now()), true);
      const observer = new MutationObserver(() => {
        if (!document.querySelector(".row")) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
      });
      observer.observe(document.body, { childList: true, subtree: true });
    });
    Object.assign(window, { done });
  });
  await page.locator("input[type=file]").setInputFiles(files);
  return page.evaluate<number>("done");
}

/** The most that the page's process, which holds its workers too, has had in memory. */
async function peakMegabytes(browser: Browser) {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const peak = (id: number) => Number(readFileSync(`/proc/${id}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1]) / 1000;
  return Math.max(...processInfo.filter(({ type }) => type === "renderer").map(({ id }) => peak(id)));
}

test("first load", async ({ page, context }) => {
  const files = new Set<string>();
  context.on("request", (request) => files.add(new URL(request.url()).pathname.slice(1)));
  const fetched = () => {
    const paths = [...files].map((path) => (path.endsWith("/") ? `${path}index.html` : path)).filter(existsSync);
    const bytes = paths.reduce((sum, path) => sum + gzipSync(readFileSync(path), { level: 9 }).length, 0);
    return `${(bytes / 1000).toFixed(0)} kB in ${paths.length} files`;
  };
  console.log("| In Chromium | Result |\n|---|---|");
  await visit(page);
  row("First load, gzipped", fetched());
  await drop(page, ["web/examples/three-loops.ra"]);
  row("The same with the checker, up to the first graph", fetched());
});

for (const names of [
  ["valid/big.irc.annot.dot"],
  ["invalid/drop_reload.big_machine.irc.before.dot", "invalid/drop_reload.big_machine.irc.after.dot"],
]) {
  test(names[0], async ({ page }) => {
    const files = names.map((name) => `${OXCAML}/${name}`);
    test.skip(!existsSync(files[0]), "needs the corpus");
    const times = [];
    for (let run = 0; run < 5; run++) {
      await visit(page);
      times.push(await drop(page, files));
    }
    const start = performance.now();
    execFileSync("dot", ["-Tsvg", "-o", "target/bench/graph.svg", files.at(-1)], { stdio: "ignore" });
    const [ours, theirs] = [quantile(times, 0.5), performance.now() - start];
    row(
      `Drop to graph, OxCaml's ${names.length > 1 ? "pair" : "annot.dot"}`,
      `${ours.toFixed(0)} ms; \`dot -Tsvg\` ${theirs.toFixed(0)} ms, ${(theirs / ours).toFixed(1)}×`,
    );
  });
}

test("10,000 blocks", async ({ playwright, launchOptions, baseURL, viewport }) => {
  const browser = await playwright.chromium.launch(launchOptions);
  const page = await browser.newPage({ baseURL, viewport });
  await visit(page);
  await page.evaluate(() => {
    const tasks = [0];
    new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration))).observe({
      type: "longtask",
    });
    Object.assign(window, { tasks });
  });
  const opening = await drop(page, ["target/bench/large.ra"]);
  await page.waitForTimeout(500);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  const busy = async () =>
    1000 * (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;

  const rows = [];
  for (const gesture of ["step", "scrub", "pan"]) {
    const times = [];
    for (let turn = 0; turn < 60; turn++) {
      const before = await busy();
      await page.evaluate(
        async ([gesture, turn]: [string, number]) => {
          const timeline = document.querySelector<HTMLInputElement>("input[aria-label=Timeline]");
          if (gesture === "step") document.querySelector<HTMLElement>("[aria-label='Step back']").click();
          if (gesture === "scrub") {
            timeline.value = String(Math.round(((turn * 0.618) % 1) * Number(timeline.max)) + 1);
            timeline.dispatchEvent(new InputEvent("input", { bubbles: true }));
          }
          if (gesture === "pan") {
            const wheel = new WheelEvent("wheel", { deltaY: 40, shiftKey: true, bubbles: true, cancelable: true });
            document.querySelector(".stage").dispatchEvent(wheel);
          }
          await new Promise((resolve) => setTimeout(resolve, 80));
        },
        [gesture, turn],
      );
      times.push((await busy()) - before);
    }
    const [median, worst] = [0.5, 0.95].map((share) => quantile(times, share).toFixed(1));
    rows.push([`A ${gesture} there: the main thread's work`, `median ${median} ms, 95th percentile ${worst} ms`]);
  }
  const longest = Math.max(...(await page.evaluate<number[]>("tasks")));
  row(
    "10,000 blocks, 100,000 instructions",
    `${opening.toFixed(0)} ms, ${(await peakMegabytes(browser)).toFixed(0)} MB`,
  );
  for (const [work, result] of rows) row(work, result);
  row("The longest main-thread task in all that", longest ? `${longest} ms` : "under 50 ms");
  await browser.close();
});
