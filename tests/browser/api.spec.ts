import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { expect, test } from "@playwright/test";

test("the JavaScript interface returns the command's JSON", () => {
  const { check } = createRequire(import.meta.url)("../../target/js/regscope_wasm.js");
  const report = check([{ name: "loops.ra", text: readFileSync("web/examples/three-loops.ra", "utf8") }]);
  expect(report.functions.map(({ verdict }) => verdict)).toEqual(["invalid", "valid", "valid"]);
  expect(report.functions[0].findings[0]).toMatchObject({ rule: "overwritten", file: "loops.ra", line: 12 });
  expect(() => check("not files")).toThrow();
});
