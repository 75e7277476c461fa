import assert from "node:assert/strict";
import { test } from "node:test";
import { onMarch2, ranTask, resized } from "./records.js";
import { demo, serve } from "./server.js";
import { card, click, count, enter, input, open, page, pollNow, query, rowOf, see, seeInChart, type } from "./tab.js";

async function openWorkflows() {
  await open(await demo(), "/tune");
  await click("workflows");
}

const formulaText = async () => (await input("The formula to replay")).evaluate(({ value }) => value);

test("an edited formula is replayed beside the pool's own, with the model's error and notes", async () => {
  await openWorkflows();
  assert.match(await formulaText(), /\$TargetDedicatedNodes/);
  await see(/The model's error\s+[\d.]+%/, card("Replay"));
  await see("submitted when it was in fact", card("What the replay rests on"));
  await type("The formula to replay", "$TargetDedicatedNodes = 7;");
  await pollNow();
  await click("Replay");
  await see(/Cost\s+[\d,.]+.*% from .*Wait, p95/s, card("Replay"));
  await seeInChart(0, 0.7, /Its own formula\s*[\d.]+\s*Your formula\s*7\.0/);
  await click("Back to the pool's own");
  assert.equal(await count(rowOf("Replay", "Your formula")), 0);
});

test("an error in a formula points at its place, and keeps the text", async () => {
  const text = "nodes = 3;\n$TargetDedicatedNodes = nodes + * 2;";
  await openWorkflows();
  await type("The formula to replay", text);
  await click("Replay");
  await see("Line 2, Col 33", card("Formula"));
  assert.equal(await formulaText(), text);
  assert.equal(await page.evaluate(() => /** @type {HTMLTextAreaElement} */ (document.activeElement).selectionStart), text.indexOf("*"));
  await see("*", "//mark");
  await see("Its own formula", card("Replay"));
});

test("a piece of advice goes into the editor, and saves what it said", async () => {
  await openWorkflows();
  await enter("Longest wait (p95)", "soon");
  await see("max_wait", card("Advice"));
  await enter("Longest wait (p95)", "1h");
  await click("Try it");
  assert.equal(await formulaText(), (await query()).get("formula"));
  await see(/Node-hours\s+[\d,.]+\s+-[\d.]+% from/, card("Replay"));
});

test("the chart of a replay shades a gap in collection", async () => {
  const afterGap = 10 * 24 * 60;
  const work = (/** @type {number} */ start) => [resized("web", 2, onMarch2(start), onMarch2(start + 2)), ranTask("web", start + 10)];
  const server = await serve(...work(0), ...work(120), ...work(afterGap), ...work(afterGap + 120));
  const formula = encodeURIComponent("$TargetDedicatedNodes = 1;");
  await open(server, `/tune?system=batch&account=lab&pool=web&formula=${formula}`);
  await see("Gap in collection", card("Replay"));
});

test("a pool with no tasks says why it cannot be tuned", async () => {
  await open(await serve(resized("web", 3)), "/tune");
  await click("web");
  await see("No tasks are known", card("Nothing to replay"));
});
