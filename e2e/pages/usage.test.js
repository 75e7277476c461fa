import assert from "node:assert/strict";
import { test } from "node:test";
import { onMarch2, polled, resized, serveWithGap } from "./records.js";
import { demo, serve } from "./server.js";
import { card, enter, input, open, rowOf, see, seeInChart, textOf } from "./tab.js";

test("the top card has every unit, with its unpriced hours", async () => {
  await open(await demo(), "/usage");
  await see(/Node-hours.*Cost.*Hours of cores.*Unpriced hours/s, card("All together"));
  await (await input("By")).select("day");
  await see("Day", `${card("Groups")}//thead`);
});

test("sums have bounds and coverage, and charts shades, only where those matter", async () => {
  const server = await serveWithGap();
  await server.load([resized("unheard", 5, onMarch2(600), onMarch2(602))], "account=lab2");
  await open(server, "/usage");
  await see(/14\.0 to 86\.3\s+[\d.]+% covered/, rowOf("Groups", "lost"));
  await see(/ to .*% covered/s, card("All nodes together"));
  await see(/Gap in collection.*Size assumed.*Lapsed/s, card("Over time"));
  await open(server, `/usage?q=lost&from=${onMarch2(0)}&at=${onMarch2(120)}`);
  await see("14.0", rowOf("Groups", "lost"));
  assert.doesNotMatch(await textOf(), /% covered|Size assumed|Lapsed/);
});

/** The pool web has 2 nodes on March 2 and 3 from March 3 on, and etl has 1. A node costs 0.50 an hour. */
async function serveTwoTeams() {
  const day = 24 * 60;
  const server = await serve();
  const polls = Array.from({ length: 3 * 24 + 1 }, (_, hour) => hour * 60);
  for (const minutes of polls) {
    const pools = [minutes < day ? polled("web", 2, 0) : polled("web", 3, day), polled("etl", 1, 0)];
    await server.load(
      pools.map((pool) => ({ ...pool, vmSize: "standard_d2_v3" })),
      `account=lab&at=${onMarch2(minutes)}`,
    );
  }
  server.run("prices", "load", server.write("prices.csv", "vm_size,priority,price,currency\n*,dedicated,0.5,EUR\n"));
  server.run("labels", "load", server.write("teams.csv", "pool,team\nweb,shop\n"));
  return server;
}

test("the report stacks teams by day, compares periods, and keeps a time zone", async () => {
  const server = await serveTwoTeams();
  await open(server, "/usage");
  await (await input("By")).select("label:team");
  await see("96.00", rowOf("Groups", "shop"));
  await (await input("and by")).select("day");
  await see(/36\.00\s+EUR\s+\+50%/, `${rowOf("Groups", "2026-03-03")}[contains(., "shop")]`);
  await seeInChart(0, 0.5, /Day\s*2026-03-03\s*shop\s*36\.00\s*no team\s*12\.00/);
  await (await input("Show")).select("hours");
  await seeInChart(0, 0.1, /shop\s*48\.0\s*no team\s*24\.0/);

  await enter("Time zone", "Mars/Olympus");
  await see("Mars/Olympus", '//*[@role = "alert"]');
  await enter("Time zone", "Europe/Berlin");
  await see(/\s46\.0\s/, `${rowOf("Groups", "2026-03-02")}[contains(., "shop")]`);
  await enter("From", "2026-03-03");
  await see("2026-03-02 23:00 to", "//header");

  await open(server, `/usage?from=${onMarch2(24 * 60)}&at=${onMarch2(48 * 60)}`);
  await see(/Node-hours\s+96\.0\s+Change in hours\s+\+33\.3%/, card("All nodes together"));
  await see("+50%", rowOf("Groups", "web"));
  await open(server, `/usage?from=${onMarch2(12 * 60)}&at=${onMarch2(48 * 60)}`);
  await see(/Change in hours\s+–\s+too little covered/, card("All nodes together"));
});

test("jobs and idle time are in the report, and units stay apart", async () => {
  await open(await demo(), "/usage?by=job&show=hours");
  await see("no job", card("Groups"));
  await see(/Node-hours by day/, card("Over time"));
  await see(/Hours of cores by day/, card("Over time"));
  await see(/Used.*Idle/s, card("Idle beside used"));
});

test("a label has its slots' use, unless a job of another label shares the pool", async () => {
  await open(await demo(), "/usage?by=label:site&q=workflows");
  await see("Slots used", card("Groups"));
  await open(await demo(), "/usage?by=label:team&q=workflows");
  await see("genomics", card("Groups"));
  assert.doesNotMatch(await textOf(card("Groups")), /Slots used/);
});
