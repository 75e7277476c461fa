// The view lives in the URL, so that a link shows a colleague the same thing.

import { iso, seconds } from "./format.js";

/** The parameters that go along from page to page. */
const timeParams = ["at", "from", "span", "known_at"];

/** @type {Record<string, number>} */
export const spans = { "1h": 3600, "24h": 86_400, "7d": 7 * 86_400, "30d": 30 * 86_400 };

/** @param {string} name */
export function param(name) {
  return new URLSearchParams(location.search).get(name) || undefined;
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
  return `./${page}${queryOf({ ...params, ...Object.fromEntries(timeParams.map((name) => [name, param(name)])) })}`;
}

/** @param {Subject} subject A scope's page is the fleet, with only its pools. */
export function linkToSubject({ system, account, pool }) {
  return linkTo(pool === null ? "" : "pool", { system, account, pool });
}

/**
 * @param {string} url
 * @param {"pushState" | "replaceState"} how
 */
export function go(url, how = "pushState") {
  history[how](null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * @param {Params} changes
 * @param {"pushState" | "replaceState"} how
 */
export function change(changes, how = "pushState") {
  go(`./${currentPage()}${queryOf({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes })}`, how);
}

/**
 * The window that the view asks for. It ends at the chosen moment, or else with the data.
 * @param {Status} status
 */
export function windowOf(status) {
  const to = param("at");
  const end = seconds(to ?? status.newest_at ?? new Date().toISOString());
  const span = spans[param("span") ?? ""];
  return { from: span ? iso(end - span) : param("from"), to, end };
}

/** @param {string} name A pool's own, which must not be read as a glob. */
export const literal = (name) => name.replace(/[*?[\\]/g, "\\$&");
