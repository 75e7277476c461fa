import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../browser.js";
import { ago, onMarch2, polled, resized, resizing, serveWithGap } from "./records.js";
import { demo, serve } from "./server.js";
import {
  back,
  card,
  click,
  count,
  dialog,
  enter,
  find,
  open,
  page,
  pointOfChart,
  query,
  rowOf,
  see,
  seeInChart,
  textOf,
  type,
  zoom,
} from "./tab.js";

const web = "/pool?system=batch&account=lab&pool=web";

test("At includes its own moment, as state --at does", async () => {
  const server = await serve(resized("web", 3), resized("web", 9, onMarch2(10), onMarch2(12)));
  await open(server, `${web}&at=${onMarch2(12)}`);
  await see(/Size\s+9\s/, card("At"));
  await click("Fleet");
  await see(/steady\s+9\s/, rowOf("Pools", "web"));
  await server.load([polled("new", 4, 20)], `account=lab&at=${onMarch2(20)}`);
  await open(server, `/pool?system=batch&account=lab&pool=new&at=${onMarch2(20)}`);
  await see(/Size\s+4\s/, card("At"));
});

test("a resize shows in a window that lies inside it, and one that fell short says so", async () => {
  const server = await serve(resized("web", 3, onMarch2(0), onMarch2(10), 5), resizing("stuck", ago(90)));
  await open(server, `${web}&from=${onMarch2(2)}&at=${onMarch2(11)}`);
  await see("fell short", card("Resizes (1)"));
  await see(/\s10m/, card("Resize durations"));
  await page.mouse.click(...(await pointOfChart(1, 0.1)));
  await see("Resize to 5", dialog);
  await open(server, "/pool?system=batch&account=lab&pool=stuck&span=1h");
  await see("in progress", card("Resizes (1)"));
});

test("the node chart begins with the reading before the window", async () => {
  const server = await serve();
  const counts = { poolId: "web", dedicated: { running: 6, total: 6 }, lowPriority: { total: 0 } };
  await server.load([polled("web", 6, 0), counts], `account=lab&at=${onMarch2(0)}`);
  await open(server, `${web}&from=${onMarch2(5)}&at=${onMarch2(10)}`);
  await seeInChart((await count('//div[@class = "chart"]')) - 1, 0.1, /Running\s*6/);
});

test("the node chart shades a time without polls, although the log covers it", async () => {
  const server = await demo();
  const [{ account }] = JSON.parse(server.run("pools", "--pool", "workflows", "--format", "json"));
  await open(server, `/pool?system=batch&account=${account}&pool=workflows`);
  await see("Gap in collection", card("Node states"));
  assert.doesNotMatch(await textOf(card("Size against target")), /Gap in collection/);
});

test("a lone complete event gives a chart of its resize, and no claim that nothing ran", async () => {
  await open(await serve(resized("web", 10, "2019-08-22T20:50:00Z", "2019-08-22T20:59:00Z", 100)), web);
  await see("Hours count from the first known size up to the newest record", card("Usage"));
  await seeInChart(0, 0.99, /Size\s*10\D/);
  await page.mouse.click(...(await pointOfChart(1, 0.3)));
  await see("Resize to 100", dialog);
});

test("each system's page has only what it can know", async () => {
  const titles = () => page.$$eval("section h2", (all) => all.map((title) => title.textContent.replace(/ \(.*/, "")));
  const cards = {
    "nightly-etl": ["Now", "Configured size", "Findings"],
    4711: ["Now", "Size against target", "Usage", "Findings"],
    "render-gpu": ["Now", "Size against target", "Node states", "Resize durations", "Usage", "Findings", "Resizes"],
    "l4-workers": ["Now", "Size against target", "Usage", "Findings"],
  };
  await open(await demo());
  for (const [pool, wanted] of Object.entries(cards)) {
    await click("Fleet");
    await click(pool, card("Pools"));
    assert.deepEqual(await titles(), wanted);
  }
  await see(/In use\s+\d/, card("Now"));
  await seeInChart(0, 0.95, /In use\s*\d/);
});

test("gaps, assumed and lapsed time each look different", async () => {
  const server = await serveWithGap();
  await open(server, "/pool?system=batch&account=lab&pool=lost");
  await see(/Size\s+unknown\s+last 7/, card("Now"));
  await see(/Gap in collection.*Lapsed/s, card("Size"));
  await see(/Node-hours\s+14\.0\s+14\.0 to 86\.3\s+[\d.]+% covered/, card("Usage"));
  const plot = await find('//div[@class = "u-over"]');
  // Counts the pixels that are painted in a square at the top, above the lines.
  const paintedAt = (/** @type {number} */ share) =>
    plot.evaluate((over, share) => {
      const canvas = over.parentElement?.querySelector("canvas")?.getContext("2d");
      const pixels = canvas?.getImageData(over.offsetLeft + over.offsetWidth * share, over.offsetTop + 1, 7, 7).data ?? [];
      return [...pixels].filter((value, i) => i % 4 === 3 && value > 0).length;
    }, share);
  assert((await paintedAt(0.03)) <= 7);
  assert.equal(await paintedAt(0.5), 49);

  await click("Fleet");
  await click("kept", card("Pools"));
  await see("Resizes with an unknown start have no duration: 2 of 2.");
  await server.load([polled("slow", 2, 0)], `account=far&at=${onMarch2(0)}`);
  await server.load([polled("slow", 3, 100)], `account=far&at=${onMarch2(120)}`);
  await open(server, "/pool?system=batch&account=far&pool=slow");
  await see("Size assumed", card("Size"));
});

test("Back closes the dialog and keeps the zoom, for which a download is named", async () => {
  await open(await demo());
  await click("render-cpu", card("Pools"));
  await zoom(0.2, 0.5);
  const zoomed = String(await query());
  assert.match(zoomed, /from=.*at=/);
  const resizes = await textOf(card("Resizes ("));
  await click("Events", card("Resizes ("));
  await see("PoolResizeCompleteEvent", dialog);
  await back();
  await eventually(async () => assert.equal(await count(dialog), 0));
  assert.equal(String(await query()), zoomed);
  assert.equal(await textOf(card("Resizes (")), resizes);
  const link = await page.$eval('a[aria-label="Download resizes as CSV"]', (a) => a.href);
  assert.match((await fetch(link)).headers.get("Content-Disposition") ?? "", /=resizes_render-cpu_from-\d{8}T\d{6}Z_to-\d{8}T\d{6}Z\.csv$/);
});

test("a writer ends a pool", async () => {
  await open(await serve(resized("web", 3)), web);
  await click("Mark as ended…");
  await type("Reason", "deleted by hand", dialog);
  await enter("Gone at", "2020-01-01", dialog);
  await see("before the pool's first event", dialog);
  await enter("Gone at", "2026-03-02 01:00", dialog);
  await see(/Status\s+deleted/, card("Now"));
});

test("work and jobs show only where tasks are known", async () => {
  await open(await demo(), "/?q=workflows");
  await click("workflows");
  await see(/Running.*Waiting.*Slots/s, card("Work against slots"));
  await see(/Wait, p95.*Cost/s, card("Jobs ("));
  await click("Tune its formula");
  await see("Tune workflows", "//h1");
  await open(await serve(resized("web", 3)), "/pool?account=lab&pool=web");
  await see("Size against target");
  assert.doesNotMatch(await textOf("//main"), /Jobs|slots|Tune/);
});
