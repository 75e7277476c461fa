// Uses the pages as an operator would. Arguments: a server on the demo's store, and an empty one with the tokens "look" and "load".

import assert from "node:assert/strict";
import { launch, settled } from "./browser.js";

const [demo, guarded] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage();
page.setDefaultTimeout(15_000);

/** @type {string[]} */
const errors = [];
page.on("pageerror", (error) => errors.push(error.message));
page.on("console", (message) => {
  // The browser reports every status above 399, also the one that the API gives for a rejected record.
  if (message.type() === "error" && !message.text().includes("status of 422")) errors.push(message.text());
});

/** @param {string} text */
const see = (text) => page.getByText(text).first().waitFor();
/** @param {string} title */
const card = (title) => page.locator("section", { has: page.getByRole("heading", { name: title }) });
/** @param {string} name */
const follow = (name) => settled(page, () => page.getByRole("link", { name, exact: true }).first().click());
/** @param {string} id */
const complete = (id) =>
  JSON.stringify({
    id,
    currentDedicatedNodes: 3,
    targetDedicatedNodes: 3,
    startTime: "2026-03-01T10:00:00Z",
    endTime: "2026-03-01T10:02:00Z",
    resultCode: "Success",
  });

/**
 * @param {string} query
 * @param {string} body
 */
async function post(query, body) {
  const reply = await fetch(`${guarded}/api/v1/events?${query}`, { method: "POST", body, headers: { Authorization: "Bearer load" } });
  assert.equal(reply.status, 200, await reply.text());
}

/** @param {number} minutes */
const onMarch2 = (minutes) => new Date(Date.UTC(2026, 2, 2, 0, minutes)).toISOString();
/**
 * @param {string} id
 * @param {number} size
 * @param {number} since In minutes.
 */
const polled = (id, size, since) =>
  JSON.stringify({
    id,
    allocationState: "steady",
    allocationStateTransitionTime: onMarch2(since),
    currentDedicatedNodes: size,
    targetDedicatedNodes: size,
    currentLowPriorityNodes: 0,
    targetLowPriorityNodes: 0,
  });

// Fleet, pool, resize, event.
await settled(page, () => page.goto(demo));
await see("Pools (12)");
await page.getByLabel("Pool", { exact: true }).pressSequentially("RENDER", { delay: 120 });
await see("Pools (2)");
assert.equal(await page.getByLabel("Pool", { exact: true }).inputValue(), "RENDER");
await settled(page, () => card("Pools").getByRole("button", { name: /^Size/ }).click());
assert.equal(await card("Pools").locator("tbody tr a").first().textContent(), "render-gpu");
await follow("render-gpu");
await see("The histogram mixes directions");
await card("Resizes").getByRole("button", { name: "Events" }).first().press("Enter");
await see('"operationName": "PoolResizeCompleteEvent"');
await page.keyboard.press("Escape");

const download = page.waitForEvent("download");
await page.getByLabel("Download resizes as Parquet").click();
assert.equal((await download).suggestedFilename(), "resizes.parquet");

// A drag zooms, and so goes back to before the failures; the link shows a colleague the same.
const plot = page.locator(".u-over").first();
await plot.scrollIntoViewIfNeeded();
const box = await plot.boundingBox();
assert(box);
await page.mouse.move(box.x + box.width * 0.2, box.y + 50);
await page.mouse.down();
await page.mouse.move(box.x + box.width * 0.4, box.y + 50, { steps: 4 });
await settled(page, () => page.mouse.up());
assert.match(page.url(), /from=.*at=/);
await see("Findings (0)");
const zoomed = await page.locator("main").innerText();
await settled(page, () => page.reload());
assert.equal(await page.locator("main").innerText(), zoomed);
await follow("Fleet");
await page.getByRole("button", { name: "Back to now" }).waitFor();
assert.equal(await card("Open findings").getByText("autoscale stalled").count(), 0);
await settled(page, () => page.getByRole("button", { name: "Back to now" }).click());

// A click on a span opens its events.
await follow("solver");
const lane = page.locator(".u-over").nth(1);
await lane.click({ position: { x: ((await lane.boundingBox())?.width ?? 0) - 4, y: 10 } });
await page.getByRole("dialog", { name: "Resize to 32" }).waitFor();
await page.keyboard.press("Escape");

// Every pool's page draws, whatever is known of it.
await follow("Fleet");
for (const link of await card("Pools")
  .locator("tbody a")
  .evaluateAll((links) => links.map((a) => a.getAttribute("href")))) {
  await settled(page, () => page.goto(`${demo}/${link}`));
  assert.equal(await page.getByRole("alert").count(), 0, `${link}`);
}

await follow("Usage");
await settled(page, () => page.getByLabel("By").selectOption("day"));
await card("Groups").getByRole("button", { name: "Day" }).waitFor();
await follow("Findings");
await page.getByLabel("As known at").fill("1");
await settled(page, () => page.getByRole("button", { name: "Go" }).click());
await see("Episodes (0)");

// Sign-in, the empty store, and an upload with a bad record and a hostile name.
await settled(page, () => page.goto(guarded));
for (const [token, answer] of [
  ["wrong", "not a token"],
  ["load", "The store is empty"],
]) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await see(answer);
}
await follow("Imports");
const hostile = "<script>alert(1)</script>[*]";
await page
  .getByLabel("Files to load")
  .setInputFiles({ name: "march.json", mimeType: "application/json", buffer: Buffer.from(`${complete(hostile)}\n{"id":`) });
await see("1 accepted");
await card("Rejected records").getByText("march.json:2").waitFor();
await follow("Fleet");
await follow(hostile);
assert.equal(await page.locator("h1").textContent(), hostile);
await see("Resizes (1)");

// Polls of single pools stop from 02:00 to 12:00. One pool is resized between two polls and in the gap, and one is never heard of again.
for (let minutes = 0; minutes <= 120; minutes += 10) {
  const kept = minutes < 35 ? polled("kept", 2, 0) : polled("kept", 5, 35);
  await post(`account=lab&at=${onMarch2(minutes)}`, `${kept}\n${polled("lost", 7, 0)}`);
}
for (const minutes of [720, 730, 740]) await post(`account=lab&at=${onMarch2(minutes)}`, polled("kept", 1, 400));
const neverRan = {
  name: "projects/1/locations/us-east1/persistentResources/trial",
  state: "ERROR",
  error: { code: 8, message: "No quota is left." },
  resourcePools: [{ id: "never-ran", machineSpec: { machineType: "n1-standard-4" }, replicaCount: "2" }],
};
await post(`at=${onMarch2(740)}`, JSON.stringify(neverRan));

/**
 * @param {string} title A card's.
 * @param {string} text
 */
const rowText = (title, text) => card(title).locator("tbody tr", { hasText: text }).first().innerText();

await follow("Fleet");
await see("The chart leaves out up to 2 pools");
assert.match(await rowText("Pools", "lost"), /unknown\s+unknown\s+last 7/);
assert.match(await rowText("Pools", "never-ran"), /failed/);
await follow("lost");
assert.match(await card("Now").innerText(), /Size\s+unknown\s+last 7/);
await see("Unknown, last size");
// The size is drawn until it lapses, a sixth of the way along, and not after that.
/** @param {number} share Of the plot's width. */
const filledAt = (share) =>
  page
    .locator(".u-over")
    .first()
    .evaluate((/** @type {HTMLElement} */ over, share) => {
      const canvas = over.parentElement?.querySelector("canvas")?.getContext("2d");
      const pixels = canvas?.getImageData(over.offsetLeft + over.offsetWidth * share, over.offsetTop + over.offsetHeight / 2, 8, 8).data ?? [];
      return [...pixels].every((value, i) => i % 4 !== 3 || value > 0);
    }, share);
assert.deepEqual([await filledAt(0.1), await filledAt(0.5)], [true, false]);
assert.match(await card("Usage").innerText(), /Node-hours\s+14\.0\s+14\.0 to 86\.3\s+[\d.]+% covered/);

await follow("Usage");
assert.match(await rowText("Groups", "lost"), /14\.0 to 86\.3\s+[\d.]+% covered/);
await settled(page, () => page.goto(`${guarded}/usage?q=lost&from=${onMarch2(0)}&at=${onMarch2(120)}`));
assert.match(await rowText("Groups", "lost"), /14\.0/);
assert.doesNotMatch(await page.locator("main").innerText(), /% covered/);

await settled(page, () => page.goto(`${guarded}/findings`));
await card("Episodes").locator("tr", { hasText: "collection gap" }).getByRole("button", { name: "Events" }).click();
await page.getByRole("dialog", { name: "all of lab: collection gap" }).waitFor();
await page.keyboard.press("Escape");
await follow("all of lab");
await see("Pools (2)");

await follow("kept");
await see("Resizes with an unknown start have no duration: 2 of 2.");
assert.match(await card("Resizes (2)").locator("tbody tr").first().innerText(), /^unknown\s+2026-03-02 06:40:00/);
const marks = page.locator(".u-over").nth(1);
await marks.click({ position: { x: (((await marks.boundingBox())?.width ?? 0) * 35) / (740 * 1.01), y: 10 } });
await page.getByRole("dialog", { name: "Resize to 5 that ended at 2026-03-02 00:35:00" }).waitFor();
await page.keyboard.press("Escape");

// New events appear without a reload, also on a narrow screen in the dark.
await page.setViewportSize({ width: 360, height: 700 });
await page.emulateMedia({ colorScheme: "dark" });
await follow("Fleet");
await post("", complete("newcomer"));
await see("newcomer");
assert.equal(await page.locator("html").evaluate((html) => html.scrollWidth), 360);

await page.getByRole("button", { name: "Sign out" }).click();
await page.getByLabel("Token").waitFor();

assert.deepEqual(errors, []);
await browser.close();
console.log("walked");
