import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../browser.js";
import { allocated, onMarch2, resized, resizing, serveWithGap } from "./records.js";
import { demo, serve } from "./server.js";
import { back, card, click, find, open, page, pollNow, rowOf, see, seeInChart, textOf, type } from "./tab.js";

test("the chart ends at the total that the table gives, after a growth and after a shrink", async () => {
  const server = await serve(resized("web", 3), resized("web", 4, onMarch2(5000), onMarch2(5002)));
  await open(server);
  for (const [i, size] of [900, 2].entries()) {
    await server.load([resized("web", size, onMarch2(5003 + 2 * i), onMarch2(5004 + 2 * i))], "account=lab");
    await pollNow();
    await see(new RegExp(`steady\\s+${size}\\s`), rowOf("Pools", "web"));
    await seeInChart(0, 0.99, new RegExp(`Nodes \\(peak\\)\\s*${size}\\D`));
  }
});

test("a search puts its results first, takes part of an account's name, and quotes no glob", async () => {
  await open(await demo());
  await type("Pool", "RENDER");
  await see("Pools (2)", "//section[1]");
  await type("Pool", "nope");
  await see("Nothing here matches the pool “nope”.");
  assert.doesNotMatch(await textOf(), /\*/);
  await open(await demo());
  await type("Account", "farm");
  await see("Pools (3)", "//section[1]");
});

test("cores are counted in words, and sort apart from nodes", async () => {
  const cores = [1, 2, 3].map((core) => allocated(7, core));
  await open(await serve(resized("big", 5), resized("small", 2), ...cores, allocated(8, 9)));
  await see(/big.*small.*3 cores.*1 core\s/s, card("Pools"));
  await click("Size");
  await see(/small.*big.*1 core\s.*3 cores/s, card("Pools"));
});

test("Back returns to the place in a long list", async () => {
  await open(await serve(...Array.from({ length: 120 }, (_, i) => resized(`pool-${i}`, 200 - i))));
  await click("Show more", card("Pools"));
  const link = await find('//a[. = "pool-110"]');
  await link.scrollIntoView();
  const place = await page.evaluate(() => scrollY);
  await link.click();
  await see("pool-110", "//h1");
  await back();
  await see("pool-119");
  await eventually(async () => assert(Math.abs((await page.evaluate(() => scrollY)) - place) < 1));
});

test("gaps, assumed sizes and lapsed pools are marked, and a scope's finding leads to its pools", async () => {
  const server = await serveWithGap();
  await server.load([resized("other", 1, onMarch2(730), onMarch2(732))], "account=lab2");
  await open(server);
  await see(/Gap in collection.*Size assumed.*Lapsed.*The chart leaves out up to 2 pools/s, card("Nodes against target"));
  await see(/unknown\s+unknown\s+last 7/, rowOf("Pools", "lost"));
  await click("Findings");
  await click("all of lab");
  await see("Pools (2)");
});

test("the gaps of very many accounts are still shaded", async () => {
  const server = await serveWithGap();
  const resourceId = (/** @type {number} */ i) => `/subscriptions/s/resourcegroups/rg/providers/microsoft.batch/batchaccounts/lab${i}`;
  await server.load(Array.from({ length: 510 }, (_, i) => ({ ...resizing("web", onMarch2(0)), resourceId: resourceId(i) })));
  await open(server);
  await see("Gap in collection", card("Nodes against target"));
  assert(await page.evaluate(() => performance.getEntriesByType("resource").some(({ name }) => /coverage.*step=/.test(name))));
});

test("a name with markup and wildcards stays text", async () => {
  const name = "<script>alert(1)</script>[*]";
  await open(await serve(resized(name, 3)));
  await click(name);
  await see(name, "//h1");
  await see("Resizes (1)");
});

test("accounts with one short name are told apart as in the terminal", async () => {
  const server = await serve();
  for (const [subscription, group] of ["s1 rg", "s2 rg", "s2 other"].map((pair) => pair.split(" "))) {
    const scope = `/subscriptions/${subscription}/resourcegroups/${group}/providers/microsoft.batch/batchaccounts/lab`;
    await server.load([resized("web", 3), resized("web", 4, onMarch2(60), onMarch2(62))], `account=${scope}`);
  }
  const names = server.run("pools").match(/\S+\/lab/g) ?? [];
  assert.equal(new Set(names).size, 3);
  for (const [path, title] of Object.entries({ "/": "Pools", "/usage?by=account": "Groups", "/imports?at=2026-03-03": "Collection" })) {
    await open(server, path);
    for (const name of names) await see(new RegExp(`\\s${name}\\s`), card(title));
  }
});

test("the list shows while the chart's question is under way", async () => {
  await open(await serve(resized("web", 3)), "/imports");
  await page.evaluate(() => {
    const send = fetch;
    const released = new Promise((resolve) => addEventListener("release", resolve));
    globalThis.fetch = (url, init) => (String(url).includes("totals") ? released.then(() => send(url, init)) : send(url, init));
  });
  await (await find('//nav/a[. = "Fleet"]')).click();
  await see("web", card("Pools"));
  await see("Working…", card("Nodes against target"));
  await page.evaluate(() => dispatchEvent(new Event("release")));
  await see("Nodes (peak)", card("Nodes against target"));
});
