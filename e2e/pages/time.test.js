import assert from "node:assert/strict";
import { test } from "node:test";
import { ago, resized } from "./records.js";
import { demo, serve } from "./server.js";
import { click, enter, open, query, see } from "./tab.js";

test("a span counts back from now, and its dates are shown", async () => {
  await open(await serve(resized("web", 3)));
  const weekAgo = () => ago(7 * 24 * 60).slice(0, 10);
  // Midnight may pass during the click.
  const before = weekAgo();
  await click("7d");
  await see(new RegExp(`^(${before}|${weekAgo()}) [\\d:]+ to 20`), "//summary");
});

test("links take every spelling of a time that the commands do", async () => {
  const server = await demo();
  for (const at of ["2026-03-02T12:30+02:00", "2026-03-02T05:30:00-05:00", "2026-03-02T10:30"]) {
    await open(server, `/?span=1h&at=${at}`);
    await see("2026-03-02 09:30 to 2026-03-02 10:30 UTC", "//summary");
  }
  await open(server, "/?at=2d");
  await see("Pools (13)");
  await click("All");
  assert.equal(String(await query()), "");
});

test("fields take a time without seconds and a position with commas, and an error leaves the page standing", async () => {
  await open(await demo());
  await enter("As known at", "3,330");
  await see("log position 3,330");
  await click("Back to now");
  await enter("At", "yesterdayish");
  await see("is not a time", "//header");
  await see("Pools (13)");
  await enter("At", "2026-03-02 10:30");
  await see("All up to 2026-03-02 10:30 UTC", "//summary");
});

test("a bad parameter of a link is left out, and named", async () => {
  await open(await demo(), "/?at=never&system=mainframe&pools_sort=colour");
  await see(/"never".*"mainframe".*"colour".*Pools \(13\)/s);
});
