// Sums of usage, with all that qualifies them.

import { el, figures, muted, qualified } from "../dom.js";
import { hours, money, percent, relativeChange, unknown } from "../format.js";

/** Below this share of coverage, or with a bound further off than this share, a figure is not shown alone. */
const leastCovered = 0.99;
const furthestBound = 0.05;

/** Below this share of coverage, a change would say more of the collection than of the use. */
const leastCompared = 0.9;

/**
 * @param {UsageRow[]} groups
 * @param {keyof UsageAmounts} name
 */
export function sum(groups, name) {
  const known = groups.map((group) => group[name]).filter((value) => typeof value === "number");
  return known.length > 0 ? known.reduce((a, b) => a + b) : null;
}

/**
 * The groups' summed figure and, if that is in doubt, its bounds and coverage.
 * @param {UsageRow[]} groups
 * @param {Measure} name
 * @param {(value: Count) => string} spell
 */
export function withBounds(groups, name, spell) {
  const figure = sum(groups, name);
  const low = sum(groups, `${name}_low`) ?? 0;
  const high = sum(groups, `${name}_high`);
  if (high === null) return figure !== null && spell(figure);
  const covered = Math.min(...groups.map((group) => group.covered ?? 1));
  const middle = figure ?? 0;
  if (covered >= leastCovered && Math.max(middle - low, high - middle) <= furthestBound * middle) return spell(figure);
  // Several groups are all covered for no longer than the worst of them.
  const limit = groups.length > 1 && covered < 1 ? "at most " : "";
  return qualified(spell(figure), `${spell(low)} to ${spell(high)}`, `${limit}${percent(covered)} covered`);
}

/**
 * Says how far the groups' cost rests on list prices.
 * @param {UsageRow[]} groups
 */
function listPriceRemarks(groups) {
  const part = (/** @type {Count} */ amount) => (money(amount) === money(sum(groups, "cost")) ? "all" : money(amount));
  const listed = sum(groups, "list_cost") ?? 0;
  const backdated = sum(groups, "backdated_cost") ?? 0;
  return [listed > 0 && `${part(listed)} at list prices`, backdated > 0 && `${part(backdated)} from before they were fetched`];
}

/**
 * The cost of groups that have one currency.
 * @param {UsageRow[]} groups
 */
export function costOf(groups) {
  const cost = withBounds(groups, "cost", money);
  return cost && el("div", {}, cost, ...listPriceRemarks(groups).map((remark) => remark && el("small", {}, remark)));
}

/** @type {Record<string, string>} */
const unpricedReasons = { no_vm_size: "VM size unknown", no_region: "region unknown", no_os: "OS unknown", no_price: "no such price" };

/** @param {UsageRow[]} groups */
export function unpricedOf(groups) {
  const reasons = new Set(groups.flatMap((group) => group.unpriced_reason?.split(",") ?? []));
  return qualified(hours(sum(groups, "unpriced_hours")), ...[...reasons].map((reason) => unpricedReasons[reason]));
}

/**
 * The change of a sum, with what else than a change in use may explain it.
 * @param {UsageRow[]} groups
 * @param {UsageRow[]} earlier
 * @param {Measure} name
 */
export function changeOf(groups, earlier, name) {
  const change = relativeChange(sum(groups, name), sum(earlier, name));
  const isThin = [groups, earlier].some((side) => side.every(({ covered }) => (covered ?? 1) < leastCompared));
  if (change !== unknown && isThin) return qualified(unknown, "too little covered");
  const both = [...groups, ...earlier];
  const hasGaps = both.some(({ covered }) => (covered ?? 1) < leastCovered);
  const hasUnpriced = name === "cost" && Boolean(sum(both, "unpriced_hours"));
  return change !== unknown && qualified(change, hasGaps && "partly covered", hasUnpriced && "partly priced");
}

/** @param {string | null} unit */
export const hoursTitle = (unit) => (unit === "nodes" ? "Node-hours" : `Hours of ${unit ?? "resources"}`);

/**
 * The figures of cost, for each currency apart.
 * @param {UsageRow[]} groups
 * @param {UsageRow[]} earlier
 * @returns {Parameters<typeof figures>[0]}
 */
function costFigures(groups, earlier) {
  return [...new Set(groups.map((group) => group.currency))].flatMap((currency) => {
    const own = groups.filter((group) => group.currency === currency);
    const ownEarlier = earlier.filter((group) => group.currency === currency);
    const suffix = currency ? ` (${currency})` : "";
    const idle = sum(own, "idle_cost");
    return [
      [`Cost${suffix}`, costOf(own)],
      [`Change in cost${suffix}`, changeOf(own, ownEarlier, "cost")],
      [`Idle cost${suffix}`, idle !== null && money(idle)],
    ];
  });
}

/**
 * The main figures of groups that have one unit.
 * @param {UsageRow[]} groups
 * @param {UsageRow[]} earlier Those of that unit in the period before.
 */
export function usageFigures(groups, earlier = []) {
  const shown = (/** @type {Count} */ value, /** @type {(value: Count) => string} */ spell) => value !== null && spell(value);
  const total = withBounds(groups, "node_hours", hours);
  const low = hours(sum(groups, "node_hours_low"));
  const high = hours(sum(groups, "node_hours_high"));
  return el(
    "div",
    { class: "sums" },
    figures([
      [hoursTitle(groups[0].unit), total],
      ["Change in hours", changeOf(groups, earlier, "node_hours")],
      ["Assumed hours", shown(sum(groups, "assumed_hours") || null, hours)],
      ["Idle hours", shown(sum(groups, "idle_hours"), hours)],
      ["Hours short", shown(sum(groups, "short_hours"), hours)],
      ...costFigures(groups, earlier),
      ["Unpriced hours", Boolean(sum(groups, "unpriced_hours")) && unpricedOf(groups)],
    ]),
    low !== high &&
      muted(`Resizes and silences leave the size open. Over the covered time, the true hours lie between ${low} and ${high}.`),
  );
}
