// The cost report.

import { ask } from "../api.js";
import { card, el, muted, pendingCard, qualified, row } from "../dom.js";
import { choice, nothingFound, poolFilter, poolFilters } from "../filters.js";
import { hours, iso, money, number, percent, seconds, time, unknown } from "../format.js";
import { downloads, firstRows, listing, table } from "../table.js";
import { param, windowOf } from "../view.js";
import { askSeries, seriesCards } from "./usage-charts.js";
import { changeOf, costOf, sum, unpricedOf, usageFigures, withBounds } from "./usage-figures.js";
import { chosenKeys, clockChange, groupControls, groupID, isPeriod, keyColumns, periodAfter } from "./usage-groups.js";

/** @typedef {import("../table.js").Column<UsageRow>} Column */

const mostCompared = 2000;
/** The table asks for at least so many rows. If those are all, the other cards need no pass over the pools of their own. */
const leastAsked = 500;

/**
 * @param {Status} status
 * @param {Preview} preview
 */
export async function usagePage(status, preview) {
  const { from, to } = windowOf(status);
  const keys = chosenKeys();
  const period = keys.find(isPeriod);
  const filter = { ...poolFilter(), from, to, timezone: param("timezone") };
  const { sort, limit } = listing("usage", period ? `-${period}` : "-node_hours");
  const grouped = await ask("usage", { ...filter, by: keys.join(","), sort, limit: Number(limit) < leastAsked ? leastAsked : limit });
  const usage = firstRows(grouped, Number(limit));
  const heading = row(el("h1", {}, "Usage"), el("span", { class: "push row" }, ...poolFilters()));
  const shown = status.priced && choice("Show", "show", { "": "Cost", hours: "Hours" });
  const controls = row(...groupControls(keys), shown);
  if (usage.rows.length === 0) return [heading, controls, groupsCard(usage, keys, status)];
  preview([heading, controls, pendingCard("All together", 70), pendingCard("Over time", 300), groupsCard(usage, keys, status)]);

  const before = windowBefore(status);
  const [totals, series, earlier] = await Promise.all([
    totalsOf(grouped, keys),
    askSeries(status, filter, keys, grouped),
    before && askEarlier({ ...filter, ...before }, keys),
  ]);
  const measure = param("show") !== "hours" && sum(totals, "cost") !== null ? "cost" : "node_hours";
  const change = period
    ? !series.isTooFine && periodChange(series.page.rows, keys, period, measure, { start: from ? seconds(from) : 0, end: series.end })
    : earlier && windowChange(earlier.groups, keys, measure);
  const comparison = before
    ? `The period before is ${time(before.from)} to ${time(before.to)} UTC.${earlier?.totals.length ? "" : " No hours are known in it."}`
    : "Choose a span or From to see the change from the period before.";
  return [
    heading,
    controls,
    totalsCard(totals, earlier?.totals ?? [], muted(comparison), !status.priced && muted(howToPrice)),
    ...seriesCards(series, measure),
    groupsCard(usage, keys, status, change),
  ];
}

const howToPrice = "For cost, run tidemark prices fetch for Azure's list prices, or tidemark prices load FILE for your own.";

/**
 * Every grouping adds up to the same total, so all rows of a page save a pass over the pools. Periods do not give the window's coverage.
 * @param {Page<UsageRow>} page
 * @param {string[]} keys
 */
async function totalsOf(page, keys) {
  return page.next || keys.some(isPeriod)
    ? (await ask("usage", { ...page.params, by: "system", sort: null, limit: null })).rows
    : page.rows;
}

/**
 * The time before the window that is as long as the time whose hours are counted.
 * @param {Status} status
 */
function windowBefore(status) {
  const { from, to = status.newest_at } = windowOf(status);
  const start = from && to ? 2 * seconds(from) - seconds(to) : 0;
  return from && start > 0 && start < seconds(from) ? { from: iso(start), to: from } : undefined;
}

/**
 * @param {Params} filter
 * @param {string[]} keys
 */
async function askEarlier(filter, keys) {
  const by = keys.some(isPeriod) ? ["system"] : keys;
  const page = await ask("usage", { ...filter, by: by.join(","), sort: "-node_hours", limit: mostCompared });
  return { groups: page.rows, totals: await totalsOf(page, by) };
}

/**
 * @param {UsageRow[]} totals
 * @param {UsageRow[]} earlier
 * @param {...Child} remarks
 */
function totalsCard(totals, earlier, ...remarks) {
  const byUnit = [...Map.groupBy(totals, ({ unit }) => unit)].sort(([a], [b]) => Number(b === "nodes") - Number(a === "nodes"));
  const earlierByUnit = Map.groupBy(earlier, ({ unit }) => unit);
  const together = byUnit.map(([unit, groups]) => usageFigures(groups, earlierByUnit.get(unit)));
  return card(byUnit.some(([unit]) => unit !== "nodes") ? "All together, by unit" : "All nodes together", null, together, ...remarks);
}

/**
 * @param {UsageRow[]} earlier
 * @param {Measure} measure
 * @param {(group: UsageRow) => string} idOf
 * @param {(group: UsageRow) => string | false} earlierID
 * @returns {Column}
 */
function changeColumn(earlier, measure, idOf, earlierID) {
  const kindOf = (/** @type {UsageRow} */ { unit, currency }) => `${unit} ${currency}`;
  const byID = Map.groupBy(earlier, (group) => kindOf(group) + idOf(group));
  return {
    title: measure === "cost" ? "Change in cost" : "Change in hours",
    style: "number wide",
    cell: (group) => changeOf([group], byID.get(kindOf(group) + earlierID(group)) ?? [], measure) || unknown,
  };
}

/**
 * Compares each group with itself before the window.
 * @param {UsageRow[]} earlier
 * @param {string[]} keys
 * @param {Measure} measure
 */
function windowChange(earlier, keys, measure) {
  const idOf = (/** @type {UsageRow} */ group) => groupID(group, keys);
  return changeColumn(earlier, measure, idOf, idOf);
}

/**
 * Compares each day, week or month with the one before it, if both lie wholly in the window.
 * @param {UsageRow[]} all
 * @param {string[]} keys
 * @param {Period} period
 * @param {Measure} measure
 * @param {TimeRange} counted
 */
function periodChange(all, keys, period, measure, counted) {
  const others = keys.filter((key) => key !== period);
  /** @type {(group: UsageRow, count: number) => string} */
  const startOf = (group, count) => periodAfter(group[period] ?? "", period, count);
  /** @type {(group: UsageRow, count: number) => string} */
  const idOf = (group, count) => startOf(group, count).slice(0, 10) + groupID(group, others);
  const leeway = param("timezone") ? clockChange : 0;
  const whole = all.filter((group) => seconds(startOf(group, 0)) >= counted.start);
  const hasEnded = (/** @type {UsageRow} */ group) => seconds(startOf(group, 1)) <= counted.end + leeway;
  return changeColumn(
    whole,
    measure,
    (group) => idOf(group, 0),
    (group) => hasEnded(group) && idOf(group, -1),
  );
}

/**
 * @param {string} title
 * @param {keyof UsageAmounts} name
 * @param {(group: UsageRow) => Child} cell
 * @param {string} style
 * @returns {Column}
 */
const amount = (title, name, cell, style = "number wide") => ({ title, sort: `-${name}`, style, cell });

/** @param {UsageRow} group */
const hoursOf = (group) =>
  qualified(withBounds([group], "node_hours", hours) || unknown, group.unit !== "nodes" && `of ${group.unit ?? "resources"}`);

/**
 * @param {Page<UsageRow>} usage
 * @param {string[]} keys
 * @param {Status} status
 * @param {Column | false} [change]
 */
function groupsCard(usage, keys, { priced }, change) {
  const hasTasks = usage.rows.some(({ utilization }) => utilization !== null);
  const hasCurrency = usage.rows.some(({ currency }) => currency);
  const columns = [
    ...keys.flatMap(keyColumns),
    amount("Hours", "node_hours", hoursOf, "number prose"),
    amount("Idle", "idle_hours", (group) => hours(group.idle_hours)),
    hasTasks && amount("Slots used", "utilization", ({ utilization }) => (utilization === null ? unknown : percent(utilization))),
    amount("Spot", "spot_hours", (group) => hours(group.spot_hours)),
    amount("Short", "short_hours", (group) => hours(group.short_hours)),
    amount("Peak", "peak", (group) => number(group.peak)),
    priced && amount("Cost", "cost", (group) => costOf([group]) || unknown, "number prose"),
    hasCurrency && {
      title: "Currency",
      sort: "currency",
      style: "wide",
      cell: (/** @type {UsageRow} */ group) => group.currency ?? unknown,
    },
    change,
    priced && amount("Idle cost", "idle_cost", (group) => money(group.idle_cost)),
    priced && amount("Unpriced hours", "unpriced_hours", (group) => unpricedOf([group])),
  ];
  return card(
    `Groups (${number(usage.total)})`,
    downloads(usage),
    table(usage, columns, { empty: nothingFound("No hours are known in this window.") }),
  );
}
