import { ask } from "../api.js";
import { sparkline, stepChart } from "../chart.js";
import { badge, card, el, muted, qualified, row } from "../dom.js";
import { poolFilter, poolFilters } from "../filters.js";
import { number, seconds, time, unknown } from "../format.js";
import { downloads, listing, poolColumns, table } from "../table.js";
import { windowOf } from "../view.js";
import { findingsTable, openAt } from "./findings.js";

/** @param {Status} status */
export async function fleetPage(status) {
  const { from, to, end } = windowOf(status);
  const filter = poolFilter();
  const [totals, findings, pools] = await Promise.all([
    ask("totals", { ...filter, from, to, limit: 5000 }),
    ask("findings", { ...filter, ...openAt(to), ...listing("findings", "-severity", 6) }),
    ask("pools", { ...filter, from, to, ...listing("pools", "-size") }),
  ]);
  return [
    row(el("h1", {}, "Fleet"), el("span", { className: "push row" }, ...poolFilters())),
    card("Nodes against target", downloads(totals), totalsChart(totals.rows, end), lapsedNote(totals.rows)),
    card(
      `Open findings (${number(findings.total)})`,
      downloads(findings),
      findingsTable(findings, { empty: "Nothing needs attention.", brief: true }),
    ),
    card(`Pools (${number(pools.total)})`, downloads(pools), table(pools, columns, { empty: "No pool matches." })),
  ];
}

/**
 * @param {TotalsRow[]} all
 * @param {number} end
 */
function totalsChart(all, end) {
  const rows = all.filter(({ unit }) => unit === "nodes");
  if (rows.length === 0) return muted("No running nodes are known in this window.");
  const times = [...rows.map(({ since }) => seconds(since)), end];
  const values = (/** @type {"min" | "max" | "max_target"} */ name) => [...rows, rows[rows.length - 1]].map((bucket) => bucket[name]);
  return stepChart("The fleet's nodes and target over time", { start: times[0], end }, times, [
    { label: "Nodes (peak)", tone: "dedicated", kind: "area", values: values("max") },
    { label: "Target (peak)", tone: "target", kind: "dashed", values: values("max_target") },
  ]);
}

/** @param {TotalsRow[]} rows */
function lapsedNote(rows) {
  const most = Math.max(0, ...rows.map(({ unit, lapsed_pools }) => (unit === "nodes" ? (lapsed_pools ?? 0) : 0)));
  const pools = most === 1 ? "1 pool" : `up to ${number(most)} pools`;
  return most > 0 && muted(`The chart leaves out ${pools} while silence made the size unknown, so a dip need not be a real one.`);
}

/** @param {PoolsRow} pool */
export function sizeOf({ size, last_size, unit, size_kind }) {
  const spell = (/** @type {number} */ count) =>
    [number(count), unit !== "nodes" && unit, size_kind === "configured" && "configured"].filter(Boolean).join(" ");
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
