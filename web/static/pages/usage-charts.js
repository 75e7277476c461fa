// Usage over time, in a chart for each unit or currency.

import { ask } from "../api.js";
import { bucketChart } from "../charts/time.js";
import { card, el, muted } from "../dom.js";
import { askGaps } from "../doubts.js";
import { hours, money, seconds } from "../format.js";
import { downloads } from "../table.js";
import { rangeOf } from "../view.js";
import { hoursTitle, sum } from "./usage-figures.js";
import { clockChange, groupID, groupName, isPeriod, periodAfter, titleOf } from "./usage-groups.js";

/** @typedef {{page: Page<UsageRow>, period: Period, stack?: string, isTooFine: boolean, frame: Frame, end: number}} Series */

/** @type {Record<Period, number>} */
const daysIn = { day: 1, week: 7, month: 30 };
const mostRows = 5000;
const tones = ["dedicated", "spot", "idle", "preempted", "good", "critical", "preparing"];

/**
 * @param {number} days
 * @returns {Period}
 */
function periodFor(days) {
  if (days <= 93) return "day";
  return days <= 186 ? "week" : "month";
}

/**
 * Asks for the table's first grouping by period or, where that would be too many rows, for the systems.
 * @param {Status} status
 * @param {Params} filter
 * @param {string[]} keys
 * @param {Page<UsageRow>} grouped The table's rows, which serve here too if they are all there, and by period.
 * @returns {Promise<Series>}
 */
export async function askSeries(status, filter, keys, grouped) {
  const { start, end, shades } = await askGaps(status, { ...filter, timezone: null });
  const days = (end - start) / 86_400;
  const groups = grouped.total ?? 0;
  const period = keys.find(isPeriod) ?? periodFor(days);
  const wanted = keys.find((key) => !isPeriod(key));
  const isTooFine = wanted !== undefined && groups * (keys.includes(period) ? 1 : days / daysIn[period] + 1) > mostRows;
  const stack = isTooFine ? "system" : wanted;
  const isInTable = keys.includes(period) && !grouped.next && !isTooFine;
  const page = isInTable ? grouped : await ask("usage", { ...filter, by: [stack, period].filter(Boolean).join(","), limit: 4 * mostRows });
  return { page, period, stack, isTooFine, end, frame: { range: rangeOf(status, start), shades } };
}

/**
 * @param {Series} series
 * @param {UsageRow[]} rows
 */
function bucketsOf({ period, end }, rows) {
  const byStart = [...Map.groupBy(rows, (group) => group[period] ?? "")].sort(([a], [b]) => seconds(a) - seconds(b));
  return byStart.map(([start, groups], i) => {
    const ownEnd = seconds(periodAfter(start, period));
    const next = byStart[i + 1] ? seconds(byStart[i + 1][0]) : Infinity;
    return { start: seconds(start), end: Math.min(end, next <= ownEnd + clockChange ? next : ownEnd), groups };
  });
}

/** A period is shaded once this share of its hours is assumed, or lapsed. */
const leastShaded = 0.01;

/**
 * @param {(TimeRange & {groups: UsageRow[]})[]} buckets
 * @returns {Shade[]}
 */
function hoursShades(buckets) {
  const kinds = /** @type {const} */ (["assumed", "lapsed"]);
  const shades = buckets.flatMap(({ start, end, groups }) => {
    const all = (sum(groups, "node_hours") ?? 0) + (sum(groups, "lapsed_hours") ?? 0);
    return kinds.map((kind) => ({ start, end, kind, share: (sum(groups, `${kind}_hours`) ?? 0) / all }));
  });
  return shades.filter(({ share }) => share >= leastShaded);
}

/** @typedef {{label: string, tone: string, value: (groups: UsageRow[]) => Count}} Layer */

/**
 * The greatest groups, and then all others together.
 * @param {UsageRow[]} rows
 * @param {string | undefined} stack
 * @param {Measure} measure
 * @returns {Layer[]}
 */
function groupLayers(rows, stack, measure) {
  if (!stack) return [{ label: "All", tone: tones[0], value: (groups) => sum(groups, measure) }];
  const ranked = [...Map.groupBy(rows, (group) => groupID(group, [stack])).values()].sort(
    (a, b) => (sum(b, measure) ?? 0) - (sum(a, measure) ?? 0),
  );
  const named = ranked.map(([group]) => group);
  /** @type {(label: string, tone: string, members: Set<UsageRow>) => Layer} */
  const layer = (label, tone, members) => ({
    label,
    tone,
    value: (groups) =>
      sum(
        groups.filter((group) => members.has(group)),
        measure,
      ) ?? 0,
  });
  const greatest = ranked.slice(0, tones.length).map((own, i) => layer(groupName(own[0], stack, named), tones[i], new Set(own)));
  const others = ranked.slice(tones.length);
  return others.length > 0 ? [...greatest, layer(`${others.length} more`, "neutral", new Set(others.flat()))] : greatest;
}

/**
 * @param {Measure} measure
 * @returns {Layer[]}
 */
function idleLayers(measure) {
  const idle = (/** @type {UsageRow[]} */ groups) => sum(groups, measure === "cost" ? "idle_cost" : "idle_hours");
  return [
    { label: "Used", tone: "good", value: (groups) => (sum(groups, measure) ?? 0) - (idle(groups) ?? 0) },
    { label: "Idle", tone: "idle", value: (groups) => idle(groups) ?? 0 },
  ];
}

/**
 * @param {Series} series
 * @param {Measure} measure
 * @param {UsageRow[]} rows
 * @param {(rows: UsageRow[]) => Layer[]} layersOf
 */
function charts(series, measure, rows, layersOf) {
  const { period } = series;
  const title = (/** @type {UsageRow} */ { unit, currency }) =>
    measure === "cost" ? `Cost${currency ? ` (${currency})` : ""}` : hoursTitle(unit);
  const known = rows.filter((group) => typeof group[measure] === "number");
  return [...Map.groupBy(known, title)].map(([heading, own]) => {
    const buckets = bucketsOf(series, own);
    const nameAt = (/** @type {number} */ at) =>
      groupName((buckets.findLast(({ start }) => start <= at) ?? buckets[0]).groups[0], period, []);
    const lines = layersOf(own).map((layer) => ({
      ...layer,
      kind: /** @type {const} */ ("stacked"),
      spell: measure === "cost" ? money : hours,
      value: (/** @type {{groups: UsageRow[]}} */ { groups }) => layer.value(groups),
    }));
    const ofUnit = rows.filter(({ unit }) => unit === own[0].unit); // a period that lapsed wholly has no figure
    const shades = [...series.frame.shades, ...hoursShades(bucketsOf(series, ofUnit))];
    const frame = { ...series.frame, shades, steps: { label: titleOf(period), nameAt } };
    return el(
      "div",
      { key: heading },
      el("h3", {}, `${heading} by ${period}`),
      bucketChart(`${heading} by ${period}`, frame, buckets, lines, 200),
    );
  });
}

/**
 * @param {Series} series
 * @param {Measure} measure
 */
export function seriesCards(series, measure) {
  const { page, period, stack, isTooFine } = series;
  if (page.next) return [card("Over time", downloads(page), muted(`There are too many ${period}s to draw. Choose a shorter window.`))];
  const remarks = muted(
    `The first and the last ${period} count only their part of the window.`,
    measure === "cost" && Boolean(sum(page.rows, "unpriced_hours")) && " Unpriced hours are not drawn.",
    isTooFine && " There are too many groups to stack, so these are the systems.",
  );
  const byGroup = charts(series, measure, page.rows, (own) => groupLayers(own, stack, measure));
  const nodes = page.rows.filter(({ unit }) => unit === "nodes");
  const byUse = sum(nodes, "idle_hours") === null ? [] : charts(series, measure, nodes, () => idleLayers(measure));
  return [
    byGroup.length > 0 && card("Over time", downloads(page), byGroup, remarks),
    byUse.length > 0 &&
      card("Idle beside used", null, byUse, muted("Nodes count as used unless a poll or the pool's tasks show them idle.")),
  ];
}
