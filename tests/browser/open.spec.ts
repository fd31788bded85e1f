import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { test as base, expect } from "@playwright/test";
import { button, LOOPS, SLOT } from "./support";

/** `REGSCOPE` names an installed command to test in place of the checkout's. */
const COMMAND = resolve(process.env.REGSCOPE ?? "target/debug/regscope");

interface Shell {
  write(name: string, text: string): void;
  /** Gives the address that the command prints. */
  start(...words: string[]): Promise<string>;
  stop(): void;
}

/** In an empty folder outside the checkout. */
const test = base.extend<{ shell: Shell }>({
  shell: async ({ page }, use) => {
    const cwd = mkdtempSync(join(tmpdir(), "regscope-open-"));
    let child: ChildProcess;
    await use({
      write: (name, text) => writeFileSync(join(cwd, name), text, { mode: 0o755 }),
      async start(subcommand, ...words) {
        const env = { ...process.env, TMPDIR: cwd };
        child = spawn(COMMAND, [subcommand, "--no-browser", "--port", "0", ...words], { cwd, env });
        for await (const line of createInterface(child.stdout)) if (line.startsWith("http://")) return line;
        throw new Error("it printed no address");
      },
      stop: () => child.kill(),
    });
    await page.close();
    child.kill();
    rmSync(cwd, { recursive: true });
  },
});

test("open shows the fault in a real LLVM log, and again after a reload", async ({ page, shell }) => {
  shell.write("ra.log", readFileSync("web/examples/landing-pad.log", "utf8"));
  await page.goto(await shell.start("open", "ra.log"));
  await expect(page.getByRole("status")).toHaveText("invalid");
  await expect(page.locator(".case-title")).toHaveText("ra.log");
  await expect(page.locator(".row.guilty").first()).toBeInViewport();
  await expect(page).toHaveURL(/served=.*visit=/);
  const atFault = page.url();
  await button(page, "First step").click();
  await expect(page).not.toHaveURL(atFault);
  await page.reload();
  await expect(page.getByText(/^step 1 of/)).toBeVisible();
});

test("open names in the page the files that it cannot read", async ({ page, shell }) => {
  shell.write("ra.log", readFileSync("web/examples/landing-pad.log", "utf8"));
  await page.goto(await shell.start("open", "ra.log", "absent.log"));
  await expect(page.getByRole("status")).toHaveText("invalid");
  await expect(page.getByRole("alert")).toContainText("absent.log: cannot read it");
});

test("a watched dump is followed, with the chosen function on show", async ({ page, shell }) => {
  const named = (name: string, place: string) => `function ${name}(x@r0)\nentry:\n    return x@${place}\n`;
  const write = (...functions: string[]) => shell.write("a.ra", `registers int r0 r1\n${functions.join("")}`);
  const expectShown = async (name: string, verdict: string) => {
    await expect(page.locator(".top h1")).toHaveText(name);
    await expect(page.getByRole("status")).toHaveText(verdict);
  };
  write(named("f", "r0"), named("g", "r0"));
  await page.goto(await shell.start("open", "--watch", "a.ra"));
  await expectShown("f", "valid");
  write(named("f", "r0"), named("g", "r1"));
  await expectShown("g", "invalid");

  await page
    .getByRole("navigation", { name: "Functions" })
    .getByRole("button", { name: /^f\b|\bf$/ })
    .click();
  await expectShown("f", "valid");
  shell.write("a.ra", "");
  await page.waitForTimeout(1500);
  await expectShown("f", "valid");
  write(named("e", "r1"), named("g", "r1"), named("f", "r1"));
  await expectShown("f", "invalid");

  shell.stop();
  await expect(page.getByRole("alert")).toContainText("has ended");
  await expectShown("f", "invalid");
});

test("a new dump waits until the edits to the old one are reverted", async ({ page, shell }) => {
  const text = readFileSync(LOOPS, "utf8");
  shell.write("a.ra", text);
  await page.goto(`${await shell.start("open", "--watch", "a.ra")}&pane=source`);
  const source = page.locator(".source textarea").last();
  await source.fill((await source.inputValue()).replaceAll("one@r1", "one@r3"));
  await expect(page.getByRole("status")).toHaveText("valid");
  shell.write("a.ra", text.replace("count_down", "renamed"));
  await page.waitForTimeout(1500);
  await expect(page.locator(".top h1")).toHaveText("count_down");
  await button(page, "Revert").click();
  await expect(page.locator(".top h1")).toHaveText("renamed");
});

test("run --open shows the first failure", async ({ page, shell }) => {
  shell.write("ocamlopt", `#!/bin/sh\ncat '${resolve(SLOT)}' > annot.dot\n`);
  await page.goto(await shell.start("run", "--open", "--", "./ocamlopt"));
  await expect(page.locator(".headline")).toContainText("s[i:0] is overwritten");
});

test("a build's failure opens under its name in the source, at its line", async ({ page, shell }) => {
  shell.write("scale.cpp", readFileSync("tests/projects/cmake/scale.cpp", "utf8").replace("volatile ", ""));
  shell.write("Makefile", "scale.o:\n\tclang++-19 --target=x86_64-linux-gnu -O2 -g -c scale.cpp\n");
  await page.goto(await shell.start("run", "--open", "--passes", "--", "make"));
  await expect(page.locator(".top h1")).toHaveText("geo::scale(long*)");
  await expect(page.locator(".origin")).toHaveText("In the source at scale.cpp:11:19");
  await expect(page.locator(".row", { hasText: "@report" }).first()).toBeAttached();
});

test("the command's HTML export opens from a file", async ({ page }, info) => {
  const file = info.outputPath("case.html");
  expect(spawnSync(COMMAND, ["export", "web/examples/byte-merge.log", "-o", file]).status).toBe(0);
  await page.goto(pathToFileURL(file).href);
  await expect(page.getByRole("status")).toHaveText("invalid");
});
