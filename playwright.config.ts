import { defineConfig } from "@playwright/test";

const port = 8471;

export default defineConfig({
  testDir: "tests/browser",
  outputDir: "target/browser-results",
  reporter: "list",
  workers: 2,
  fullyParallel: true,
  forbidOnly: true,
  expect: { timeout: 10_000 },
  use: {
    // From a sub-path, as a static host would serve it.
    baseURL: `http://127.0.0.1:${port}/dist/`,
    viewport: { width: 1280, height: 720 },
    launchOptions: { executablePath: process.env.CHROMIUM, args: ["--disable-background-networking"] },
  },
  webServer: { command: `sirv . --dev --quiet --host 127.0.0.1 --port ${port}`, port },
});
