// Prints the median milliseconds in which each of a server's pages is first drawn, and is whole.
// Each run is in a new tab with an empty cache.

import { eventually, launch, settled } from "./browser.js";

const [server, ...paths] = process.argv.slice(2);
const runs = 5;
const browser = await launch();

/** @param {number[]} times */
const median = (times) => Math.round(times.sort((a, b) => a - b)[Math.floor(runs / 2)]);

for (const path of paths) {
  const first = [];
  const whole = [];
  for (let run = 0; run < runs; run++) {
    const context = await browser.createBrowserContext();
    const page = await context.newPage();
    const start = performance.now();
    await page.goto(server + path);
    await eventually(() => page.$eval("main h1", () => {}));
    first.push(performance.now() - start);
    await settled(page, async () => {});
    whole.push(performance.now() - start);
    if (await page.$("[role=alert]")) throw new Error(`${path} shows an error`);
    await context.close();
  }
  console.log(`${median(first)}/${median(whole)}`);
}
await browser.close();
