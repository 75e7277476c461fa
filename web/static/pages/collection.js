// Each account's collection at a glance.

import { shortAccount } from "../accounts.js";
import { ask } from "../api.js";
import { rangeOfSpan } from "../charts/shades.js";
import { strip } from "../charts/small.js";
import { badge, card, el, muted } from "../dom.js";
import { iso, number, percent, seconds, time, unknown } from "../format.js";
import { downloads, pageOf, table } from "../table.js";
import { linkToSubject, spans, windowOf } from "../view.js";

/** @typedef {CoverageRow & {stretches: CoverageRow[]}} Feed Its last stretch, and all of them. */

const mostStretches = 20_000;

/** @param {CoverageRow} stretch */
const stateOf = ({ error, status }) => (error ? "failing" : status);

const worstFirst = ["failing", "gap", "covered"];

/** @param {CoverageRow[]} stretches */
function coveredShare(stretches) {
  const length = (/** @type {CoverageRow[]} */ some) => some.reduce((sum, { duration_ms }) => sum + (duration_ms ?? 0), 0);
  return length(stretches) > 0 ? percent(length(stretches.filter(({ status }) => status === "covered")) / length(stretches)) : unknown;
}

/**
 * @param {TimeRange} range
 * @param {Feed[]} feeds
 * @returns {import("../table.js").Column<Feed>[]}
 */
const columns = (range, feeds) => [
  { title: "Feed", cell: ({ system, feed }) => `${system} ${feed}` },
  {
    title: "Account",
    cell: (feed) =>
      el("a", { href: linkToSubject({ ...feed, pool: null }), title: feed.account ?? "" }, shortAccount(feed.account ?? "unnamed", feeds)),
  },
  { title: "State", cell: (feed) => badge(stateOf(feed)) },
  { title: "Covered", style: "number", cell: ({ stretches }) => coveredShare(stretches) },
  { title: "Last heard", style: "wide", cell: (feed) => time(feed.last_heard_at) },
  {
    title: "Over time",
    style: "wrap message",
    cell: ({ stretches, error }) => {
      const gaps = stretches.filter(({ status }) => status === "gap");
      const bars = [...stretches, ...gaps].map((stretch) => ({ ...rangeOfSpan(stretch), tone: stretch.status }));
      return [strip(`Gaps: ${gaps.length}`, range, bars), error && el("div", {}, error)];
    },
  },
];

/**
 * The window has an end, so that a feed which has stopped shows by the clock.
 * @param {Status} status
 */
export async function collectionCard(status) {
  const to = status.at ?? status.now;
  const from = windowOf(status).from ?? iso(seconds(to) - spans["30d"]);
  const coverage = await ask("coverage", { from, to, limit: mostStretches });
  const byFeed = Map.groupBy(coverage.rows, ({ system, account, feed }) => `${system} ${account} ${feed}`);
  const feeds = [...byFeed.values()].map((stretches) => ({ ...stretches[stretches.length - 1], stretches }));
  if (coverage.next) feeds.pop(); // its last stretches are cut off
  const start = coverage.rows.reduce((first, { since }) => Math.min(first, seconds(since)), seconds(to) - 1);
  feeds.sort((a, b) => worstFirst.indexOf(stateOf(a)) - worstFirst.indexOf(stateOf(b)));
  return (
    feeds.length > 0 &&
    card(
      "Collection",
      downloads(coverage),
      table(pageOf("feeds", feeds), columns({ start, end: seconds(to) }, feeds), { empty: "" }),
      muted(
        `From ${time(iso(start))} to ${time(to)} UTC. A feed counts from its first record.`,
        coverage.next && ` Only the first ${number(feeds.length)} feeds fit; a shorter window shows more.`,
      ),
    )
  );
}
