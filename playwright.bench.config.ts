import { defineConfig } from "@playwright/test";
import tests from "./playwright.config";

export default defineConfig({
  ...tests,
  testDir: "tests/bench",
  testMatch: "*.bench.ts",
  reporter: "dot",
  workers: 1,
  fullyParallel: false,
  timeout: 300_000,
});
