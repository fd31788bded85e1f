import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "@playwright/test";

const files = [{ name: "ra.log", text: readFileSync("web/examples/landing-pad.log", "utf8") }];

const PROGRAM = `
import { check, equations, link, steps, svg } from "regscope";
const files = ${JSON.stringify(files)};
const bytes = new Uint8Array(${JSON.stringify([...gzipSync(files[0].text)])});
const { rule, file } = check(files).functions[0].findings[0];
const address = link(files, { base: "https://example.org/" });
let thrown = "";
try { svg([{ name: "x", text: "?" }]); } catch (error) { thrown = String(error); }
console.log(JSON.stringify({
  file,
  sameInLink: check([{ name: "link", text: address }]).functions[0].findings[0].rule === rule,
  sameInGzip: check([{ name: "ra.log.gz", bytes }]).functions[0].findings[0].rule === rule,
  hasEquations: equations(files).functions[0].instructions.some((instruction) => instruction.equations.length > 0),
  iteration: steps(files).functions[0].steps[0].iteration,
  picture: svg(files).includes("<svg"),
  missing: check(files, { function: "absent" }).errors[0].message,
  thrown,
}));`;

test("the npm package installs from its tarball, has true types, and works in Node", () => {
  const cwd = mkdtempSync(join(tmpdir(), "regscope-npm-"));
  const run = (program: string, ...words: string[]) => execFileSync(program, words, { cwd, encoding: "utf8" });
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  writeFileSync(join(cwd, "main.ts"), PROGRAM);
  run("npm", "install", "--offline", "--no-audit", "--no-fund", resolve("target/npm/regscope.tgz"));
  run(resolve("node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "main.ts");
  expect(JSON.parse(run("node", "main.js"))).toEqual({
    file: "ra.log",
    sameInLink: true,
    sameInGzip: true,
    hasEquations: true,
    iteration: 1,
    picture: true,
    missing: "no function is named `absent`",
    thrown: "Error: x: this is not a dump that regscope knows",
  });
  rmSync(cwd, { recursive: true });
});

test("the npm package works in a browser", async ({ page }) => {
  await page.goto("./");
  const verdict = await page.evaluate(async ([path, files]) => (await import(path)).check(files).functions[0].verdict, [
    "/target/npm/package/browser.js",
    files,
  ] as const);
  expect(verdict).toBe("invalid");
});
