// The view lives in the URL, so that a link shows a colleague the same thing.

import { iso, seconds } from "./format.js";

/** The parameters that go along from page to page. */
export const timeParams = ["at", "from", "span", "known_at"];

/** @type {Record<string, number>} */
export const spans = { "1h": 3600, "24h": 86_400, "7d": 7 * 86_400, "30d": 30 * 86_400 };

/**
 * Takes the commas out of a position, and gives an offset back the plus sign that a link has turned into a space.
 * @param {string} text
 */
export function tidyTime(text) {
  const trimmed = text.trim();
  return /^\d{1,3}(,\d{3})+$/.test(trimmed) ? trimmed.replaceAll(",", "") : trimmed.replace(/(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$/, "$1+$2");
}

/** @param {string} name */
export function param(name) {
  const value = new URLSearchParams(location.search).get(name) ?? "";
  return (timeParams.includes(name) ? tidyTime(value) : value) || undefined;
}

export const currentPage = () => location.pathname.split("/").at(-1) ?? "";

/** @param {Params} params Those with no value are left out. */
export function queryOf(params) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== null && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query && `?${query.replaceAll("%3A", ":")}`;
}

/**
 * @param {string} page
 * @param {Params} params
 */
export function linkTo(page, params = {}) {
  return `./${page}${queryOf({ ...Object.fromEntries(timeParams.map((name) => [name, param(name)])), ...params })}`;
}

/** @param {Subject} subject A scope's page is the fleet, with only its pools. */
export function linkToSubject({ system, account, pool }) {
  if (pool !== null) return linkTo("pool", { system, account, pool });
  // The Account filter takes a short name for a part of one, unless it follows an equals sign.
  return linkTo("", { system, account: account?.includes("/") ? account : `=${account ?? ""}` });
}

/**
 * The parameters that ask the API for exactly one pool.
 * @param {string} name
 */
export const onePool = (name) => ({ system: param("system"), account: `=${param("account") ?? ""}`, pool: literal(name) });

/** @param {Subject} subject */
export const linkToTuning = ({ system, account, pool }) => linkTo("tune", { system, account, pool });

/** Notes how far the page is scrolled, for when Back returns to it. */
export const rememberScroll = () => history.replaceState({ ...history.state, scrollY }, "");

/**
 * @param {string} url
 * @param {"pushState" | "replaceState"} how
 * @param {number} [scrollTop] Where to scroll once it is drawn. By default the page stays where it is.
 */
export function go(url, how = "pushState", scrollTop = undefined) {
  rememberScroll();
  history[how](null, "", url);
  dispatchEvent(new PopStateEvent("popstate", { state: { scrollY: scrollTop } }));
}

/** @param {Params} changes */
export const linkWith = (changes) =>
  `./${currentPage()}${queryOf({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes })}`;

/**
 * @param {Params} changes
 * @param {"pushState" | "replaceState"} how
 */
export const change = (changes, how = "pushState") => go(linkWith(changes), how);

/** Draws the page again without waiting for the next poll. */
export const redraw = () => dispatchEvent(new Event("redraw"));

/**
 * Returns the next microsecond, which is the least step of the store's clock.
 * @param {string} rfc3339 A time in UTC.
 */
function justAfter(rfc3339) {
  const [whole, fraction = ""] = rfc3339.slice(0, -1).split(".");
  const micros = Number(fraction.padEnd(6, "0")) + 1;
  return micros === 1e6 ? iso(seconds(`${whole}Z`) + 1) : `${whole}.${String(micros).padStart(6, "0")}Z`;
}

/**
 * The window that the view asks for. A span counts back from the chosen moment, or else from now.
 * The API leaves out a window's end, so sums end at `to`, and what must include that moment ends at `through`.
 * @param {Status} status
 */
export function windowOf({ from, at, now }) {
  const span = spans[param("span") ?? ""];
  return { from: from ?? (span ? iso(Math.floor(seconds(at ?? now)) - span) : undefined), to: at, through: at && justAfter(at) };
}

/**
 * The range of a chart: the window or, where that is open, the data with a margin in which the latest state shows.
 * @param {Status} status
 * @param {number} first When the data begins, in Unix seconds.
 * @param {number} last When it ends.
 * @returns {TimeRange}
 */
export function rangeOf(status, first, last = seconds(status.newest_at ?? status.now)) {
  const [leastLength, margin] = [600, 0.02];
  const { from, to } = windowOf(status);
  const end = from || to ? seconds(to ?? status.now) : last;
  const start = from ? Math.min(seconds(from), end - 1) : Math.min(first, end - leastLength);
  return { start, end: to ? end : end + (end - start) * margin };
}

/** @param {string} name A pool's own, which must not be read as a glob. */
export const literal = (name) => name.replace(/[*?[\\]/g, "\\$&");
