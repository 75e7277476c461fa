import { ask } from "../api.js";
import { rangeOfSpan } from "../charts/shades.js";
import { sparkline } from "../charts/small.js";
import { stepChart } from "../charts/time.js";
import { badge, card, el, muted, pendingCard, qualified, row } from "../dom.js";
import { askGaps, totalsShades } from "../doubts.js";
import { isSearching, nothingFound, poolFilter, poolFilters } from "../filters.js";
import { counted, number, seconds, time, unknown } from "../format.js";
import { downloads, listing, poolColumns, subjectKey, table } from "../table.js";
import { rangeOf, windowOf } from "../view.js";
import { findingsTable, openFindings } from "./findings.js";

/**
 * The chart, the findings and the list each take a pass over all pools. The list is the quickest, and comes first.
 * @param {Status} status
 * @param {Preview} preview
 */
export async function fleetPage(status, preview) {
  const { from, through } = windowOf(status);
  const inWindow = { ...poolFilter(), from, to: through };
  const pools = await ask("pools", { ...inWindow, ...listing("pools", "-size") });
  const list = table(withUnitsApart(pools), columns, { empty: nothingFound("No pool is known in this window."), key: subjectKey });
  const poolsCard = card(`Pools (${number(pools.total)})`, downloads(pools), list);
  const heading = row(el("h1", {}, "Fleet"), el("span", { class: "push row" }, ...poolFilters()));
  if (isSearching() && !pools.total) return [heading, poolsCard];
  const around = (/** @type {Child[]} */ ...overview) =>
    isSearching() ? [heading, poolsCard, ...overview] : [heading, ...overview, poolsCard];
  preview(around(pendingCard("Nodes against target", 260), pendingCard("Open findings", 40)));

  const [totals, findings, gaps] = await Promise.all([
    ask("totals", { ...inWindow, limit: 5000 }),
    ask("findings", { ...poolFilter(), ...openFindings(status), ...listing("findings", "-severity", 6) }),
    askGaps(status, inWindow),
  ]);
  const nodes = totals.rows.filter(({ unit }) => unit === "nodes");
  return around(
    card("Nodes against target", downloads(totals), totalsChart(nodes, gaps.shades, status), lapsedNote(nodes)),
    card(
      `Open findings (${number(findings.total)})`,
      downloads(findings),
      findingsTable(findings, status, { empty: "Nothing needs attention.", brief: true }),
    ),
  );
}

/**
 * Cores are not comparable with nodes, so a list by size or target has the nodes first and then each other unit.
 * @param {Page<PoolsRow>} page
 */
function withUnitsApart(page) {
  if (!/^-?(size|target)$/.test(String(page.params.sort))) return page;
  const rank = (/** @type {PoolsRow} */ { unit }) => (unit === "nodes" ? "" : (unit ?? "unknown"));
  return { ...page, rows: page.rows.toSorted((a, b) => rank(a).localeCompare(rank(b))) };
}

/**
 * Each step is a bucket's peak. After the last comes the total as it then was.
 * @param {TotalsRow[]} buckets
 * @param {Shade[]} gaps
 * @param {Status} status
 */
function totalsChart(buckets, gaps, status) {
  const last = buckets.at(-1);
  if (!last) return muted("No count of nodes is known in this window.");
  const range = rangeOf(status, seconds(buckets[0].since));
  const dataEnd = Math.min(rangeOfSpan(last).end, range.end);
  const times = [...buckets.map(({ since }) => seconds(since)), dataEnd, range.end];
  const targets = buckets.map(({ max_target }) => max_target);
  return stepChart("The fleet's nodes and target over time", { range, shades: [...gaps, ...totalsShades(buckets)] }, times, [
    { label: "Nodes (peak)", tone: "dedicated", kind: "area", values: [...buckets.map(({ max }) => max), last.size, last.size] },
    { label: "Target (peak)", tone: "target", kind: "dashed", values: [...targets, last.target, last.target] },
  ]);
}

/** @param {TotalsRow[]} buckets */
function lapsedNote(buckets) {
  const most = Math.max(0, ...buckets.map(({ lapsed_pools }) => lapsed_pools));
  const pools = most === 1 ? "1 pool" : `up to ${number(most)} pools`;
  return most > 0 && muted(`The chart leaves out ${pools} while silence made the size unknown, so a dip need not be a real one.`);
}

/** @param {PoolsRow} pool */
export function sizeOf({ size, last_size, unit, size_kind }) {
  const spell = (/** @type {number} */ count) =>
    `${unit && unit !== "nodes" ? counted(count, unit) : number(count)}${size_kind === "configured" ? " configured" : ""}`;
  if (size !== null) return spell(size);
  return last_size === null ? unknown : qualified("unknown", `last ${spell(last_size)}`);
}

/** @type {import("../table.js").Column<PoolsRow>[]} */
const columns = [
  ...poolColumns,
  { title: "Status", sort: "status", cell: (pool) => badge(pool.status) },
  { title: "Size", sort: "-size", style: "number", cell: sizeOf },
  { title: "Target", sort: "-target", style: "number", cell: (pool) => number(pool.target) },
  { title: "History", cell: (pool) => sparkline(pool.chart) },
  { title: "Resizes", sort: "-resizes", style: "number", cell: (pool) => number(pool.resizes) },
  { title: "VM size", sort: "vm_size", cell: (pool) => pool.vm_size ?? unknown },
  { title: "Last seen", sort: "-last_seen_at", cell: (pool) => time(pool.last_seen_at) },
];
