// The one tab that all tests use, and what a user does in it.

import assert from "node:assert/strict";
import { after, afterEach, beforeEach } from "node:test";
import { eventually, launch, settled } from "../browser.js";
import { stopServers } from "./server.js";

const browser = await launch();
export const page = await browser.newPage();

export const desktop = { width: 1280, height: 800 };
export const phone = { width: 360, height: 700 };

/** @type {string[]} Scripts that failed, and breaches of the content policy. */
const errors = [];
page.on("pageerror", (error) => errors.push(String(error)));
page.on("console", (message) => {
  if (/Content.Security.Policy/.test(message.text())) errors.push(message.text());
});

beforeEach(() => page.setViewport(desktop));
afterEach(() => assert.deepEqual(errors.splice(0), []));
after(async () => {
  stopServers();
  await browser.close();
});

/**
 * @param {{url: string}} server
 * @param {string} path
 */
export const open = (server, path = "/") => settled(page, () => page.goto(server.url + path));

/** @param {string} title How a card's title begins. It gives an XPath, as all places here are. */
export const card = (title) => `//section[starts-with(.//h2, "${title}")]`;

/**
 * @param {string} title A card's.
 * @param {string} text
 */
export const rowOf = (title, text) => `${card(title)}//tbody/tr[contains(., "${text}")]`;

export const dialog = "//dialog[@open]";

/** @param {string} place */
export function find(place) {
  return eventually(async () => {
    const found = await page.$(`xpath/${place}`);
    assert(found, `nothing is at ${place}`);
    return /** @type {import("puppeteer-core").ElementHandle<HTMLInputElement>} */ (found);
  });
}

/** @param {string} place */
export const count = async (place) => (await page.$$(`xpath/${place}`)).length;

/** @param {string} place */
// biome-ignore lint/performance/useDomNodeTextContent: only the text that shows counts
export const textOf = (place = "//body") => page.$eval(`xpath/${place}`, (element) => /** @type {HTMLElement} */ (element).innerText);

/**
 * Waits until a text shows.
 * @param {string | RegExp} wanted
 * @param {string} [place]
 */
export function see(wanted, place) {
  return eventually(async () => {
    const text = await textOf(place);
    assert(typeof wanted === "string" ? text.includes(wanted) : wanted.test(text), `${wanted} is not in:\n${text}`);
  });
}

/**
 * Clicks a link or a button.
 * @param {string} text
 * @param {string} within
 */
export async function click(text, within = "") {
  const target = await find(`${within}//*[self::a or self::button or self::summary][normalize-space() = "${text}"]`);
  await settled(page, () => target.click());
}

/**
 * @param {string} label
 * @param {string} within
 */
export const input = (label, within = "") => find(`${within}//label[text() = "${label}"]/*`);

/**
 * @param {string} label
 * @param {string} text
 * @param {string} [within]
 */
export async function type(label, text, within) {
  const field = await input(label, within);
  await field.evaluate((element) => element.select());
  await field.type(text);
}

/**
 * Types a text, and presses Enter.
 * @param {Parameters<typeof type>} what
 */
export async function enter(...what) {
  await type(...what);
  await page.keyboard.press("Enter");
}

/**
 * Scrolls to one of the page's charts, and returns the point at a share of its width.
 * @param {number} index
 * @param {number} share
 * @returns {Promise<[number, number]>}
 */
export async function pointOfChart(index, share) {
  const plot = await find(`(//div[@class = "u-over"])[${index + 1}]`);
  const box = await plot.evaluate((over) => {
    over.scrollIntoView({ block: "nearest" });
    return over.getBoundingClientRect().toJSON();
  });
  return [Math.round(box.x + box.width * share), Math.round(box.y + box.height / 2)];
}

/**
 * Waits until a chart's legend has a text, with the mouse at a share of its width.
 * @param {number} index
 * @param {number} share
 * @param {RegExp} wanted
 */
export function seeInChart(index, share, wanted) {
  return eventually(async () => {
    const [x, y] = await pointOfChart(index, share);
    await page.mouse.move(x, y - 1);
    await page.mouse.move(x, y);
    assert.match(await textOf(`(//div[@class = "chart"])[${index + 1}]`), wanted);
  });
}

/**
 * @param {number} from A share of the first chart's width.
 * @param {number} to
 */
export async function zoom(from, to) {
  await page.mouse.move(...(await pointOfChart(0, from)));
  await page.mouse.down();
  await page.mouse.move(...(await pointOfChart(0, to)), { steps: 3 });
  await settled(page, () => page.mouse.up());
}

export const query = async () => new URLSearchParams(await page.evaluate(() => location.search));

export const back = () => page.evaluate(() => history.back());

/** Makes the page poll now, and not within two seconds. */
export const pollNow = () => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));

/** @param {string} path */
export const upload = async (path) => (await find('//input[@type = "file"]')).uploadFile(path);
