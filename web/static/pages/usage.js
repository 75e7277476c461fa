import { ask } from "../api.js";
import { card, el, figures, muted, row } from "../dom.js";
import { choice, poolFilter, poolFilters } from "../filters.js";
import { hours, money, number, shortAccount, unknown } from "../format.js";
import { downloads, listing, poolColumns, table } from "../table.js";
import { change, param, windowOf } from "../view.js";

/** @typedef {import("../table.js").Column<UsageRow>} Column */

/**
 * @param {"day" | "week" | "month"} name
 * @param {string} title
 * @returns {Column[]}
 */
const period = (name, title) => [{ title, sort: `-${name}`, cell: (group) => group[name]?.slice(0, name === "month" ? 7 : 10) }];

/** @type {Record<string, Column[]>} The first column's title names the grouping. */
const groupings = {
  pool: /** @type {Column[]} */ (poolColumns),
  account: [{ title: "Account", sort: "account", cell: ({ account }) => el("span", { title: account ?? "" }, shortAccount(account)) }],
  system: [{ title: "System", sort: "system", cell: (group) => group.system }],
  vm_size: [{ title: "VM size", sort: "vm_size", cell: (group) => group.vm_size ?? unknown }],
  day: period("day", "Day"),
  week: period("week", "Week of"),
  month: period("month", "Month"),
};

/**
 * @param {string} title
 * @param {"node_hours" | "spot_hours" | "idle_hours" | "short_hours" | "peak" | "cost" | "idle_cost" | "unpriced_hours"} name
 * @param {(value: Count | undefined) => string} spell
 * @returns {Column}
 */
const measure = (title, name, spell) => ({ title, sort: `-${name}`, style: "number", cell: (group) => spell(group[name]) });

/**
 * The main figures of groups that have one unit.
 * @param {UsageRow[]} groups
 */
export function usageFigures(groups) {
  /**
   * @param {Exclude<keyof UsageRow, keyof PoolName | "vm_size" | "day" | "week" | "month" | "unit">} name
   * @param {(value: Count) => string} spell
   */
  const sum = (name, spell) => {
    const known = groups.map((group) => group[name]).filter((value) => typeof value === "number");
    return known.length > 0 && spell(known.reduce((a, b) => a + b));
  };
  const [low, high] = [sum("node_hours_low", hours), sum("node_hours_high", hours)];
  return el(
    "div",
    {},
    figures([
      [groups[0].unit === "nodes" ? "Node-hours" : `Hours of ${groups[0].unit ?? "resources"}`, sum("node_hours", hours)],
      ["Idle hours", sum("idle_hours", hours)],
      ["Hours short", sum("short_hours", hours)],
      ["Cost", sum("cost", money)],
      ["Idle cost", sum("idle_cost", money)],
      ["Unpriced hours", groups.some((group) => group.unpriced_hours) && sum("unpriced_hours", hours)],
    ]),
    low !== high && muted(`The events leave the size open during each resize, so the true hours lie between ${low} and ${high}.`),
  );
}

/** @param {Status} status */
export async function usagePage(status) {
  const { from, to } = windowOf(status);
  const by = param("by") ?? "pool";
  const keys = groupings[by];
  if (!keys) throw new Error(`Usage cannot be grouped by "${by}".`);
  const filter = { ...poolFilter(), from, to };
  const [usage, systems] = await Promise.all([
    ask("usage", { ...filter, by, ...listing("usage", keys[0].sort?.startsWith("-") ? keys[0].sort : "-node_hours") }),
    ask("usage", { ...filter, by: "system" }),
  ]);
  const grouping = choice(
    "By",
    "by",
    Object.fromEntries(Object.entries(groupings).map(([name, columns]) => [name, columns[0].title.replace(" of", "")])),
  );
  // The column that is sorted by may not be in the next grouping.
  const select = /** @type {HTMLSelectElement} */ (grouping.lastChild);
  select.onchange = () => change({ by: select.value, usage_sort: null });

  const nodes = systems.rows.filter(({ unit }) => unit === "nodes");
  const columns = [
    ...keys,
    systems.rows.length > nodes.length && { title: "Unit", cell: (/** @type {UsageRow} */ group) => group.unit ?? unknown },
    measure("Hours", "node_hours", hours),
    measure("Spot", "spot_hours", hours),
    measure("Idle", "idle_hours", hours),
    measure("Short", "short_hours", hours),
    measure("Peak", "peak", number),
    ...(status.priced
      ? [measure("Cost", "cost", money), measure("Idle cost", "idle_cost", money), measure("Unpriced hours", "unpriced_hours", hours)]
      : []),
  ];
  return [
    row(el("h1", {}, "Usage"), el("span", { className: "push row" }, ...poolFilters(), grouping)),
    nodes.length > 0 &&
      card("All nodes together", null, usageFigures(nodes), !status.priced && muted("For cost, start the server with --prices FILE.")),
    card(`Groups (${number(usage.total)})`, downloads(usage), table(usage, columns, { empty: "No pool ran in this window." })),
  ];
}
