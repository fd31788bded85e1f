import { test as base, expect, type Page } from "@playwright/test";

export const SLOT = "web/examples/shared-slot.annot.dot";
export const LOOPS = "web/examples/three-loops.ra";

/** Starts at the first visit, and fails on any uncaught error or request to another origin. */
export const test = base.extend({
  page: async ({ page, baseURL }, use) => {
    const problems: string[] = [];
    page.on("pageerror", (error) => {
      if (!error.message.includes("failed to post message")) problems.push(error.message);
    });
    page.on("request", (request) => {
      if (!request.url().replace("blob:", "").startsWith(new URL(baseURL).origin)) problems.push(request.url());
    });
    await page.goto("./");
    await expect(page.getByText("Nothing leaves your browser.")).toBeVisible();
    await use(page);
    expect(problems).toEqual([]);
  },
});

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const counter = (page: Page) => page.getByText(/^step \d+ of \d+$/);
export const stepNumber = async (page: Page) => Number((await counter(page).textContent()).split(" ")[1]);

export async function open(page: Page, ...files: string[]) {
  await page.locator("input[type=file]").setInputFiles(files);
  await expect(page.locator(".case-title")).toContainText(files[0].split("/").pop());
  await expect(page.locator(".row").first()).toBeAttached();
}

/** Sends a real drop or paste event. */
export async function bring(page: Page, how: "drop" | "paste", text: string, name?: string) {
  await page.evaluate(
    ([how, text, name]) => {
      const data = new DataTransfer();
      if (name) data.items.add(new File([text], name));
      else data.setData("text/plain", text);
      const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
      document.body.dispatchEvent(how === "drop" ? new DragEvent(how, options) : new ClipboardEvent(how, options));
    },
    [how, text, name],
  );
}

/** A function of `.ra` text, whose lines are parted by `|`. */
export const ra = (body: string) =>
  `registers int r0 r1 r2 r3\nfunction f(x@r0, y@r1)\nentry:\n${body.replaceAll("|", "\n")}\n`;

export const storedCases = (page: Page) =>
  page.evaluate(
    () =>
      new Promise((resolve) => {
        const opening = indexedDB.open("regscope");
        opening.onsuccess = () => {
          const counting = opening.result.transaction("cases").objectStore("cases").count();
          counting.onsuccess = () => resolve(counting.result);
        };
      }),
  );
