import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Starts the Chromium that is on the PATH. */
export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Does something, and waits until the page that it leads to is drawn, charts and all.
 * @param {import("playwright-core").Page} page
 * @param {() => Promise<unknown>} action
 */
export async function settled(page, action) {
  await action();
  await page.waitForFunction(() => document.querySelector('main[aria-busy="false"]') && !document.querySelector(".chart:empty"), null, {
    polling: "raf",
  });
}
