// What usage can be grouped by, and the controls for that.

import { shortAccount } from "../accounts.js";
import { fetchStatus, Problem } from "../api.js";
import { el } from "../dom.js";
import { seconds } from "../format.js";
import { field, form, options } from "../forms.js";
import { poolColumns } from "../table.js";
import { change, param } from "../view.js";

/** @type {Record<string, string>} */
const titles = {
  pool: "Pool",
  job: "Job",
  account: "Account",
  subscription: "Subscription",
  system: "System",
  region: "Region",
  priority: "Priority",
  vm_family: "VM family",
  vm_size: "VM size",
  day: "Day",
  week: "Week",
  month: "Month",
};

const labelPrefix = "label:";

/** @param {string} key */
const labelOf = (key) => (key.startsWith(labelPrefix) ? key.slice(labelPrefix.length) : "");

/** @param {string} key */
export const titleOf = (key) => labelOf(key) || titles[key];

/**
 * @param {string} key
 * @returns {key is Period}
 */
export const isPeriod = (key) => ["day", "week", "month"].includes(key);

/** The one or two keys that the view groups by. At most one is a period. */
export function chosenKeys() {
  const keys = (param("by") ?? "pool").toLowerCase().split(",");
  const isValid = keys.length <= 2 && keys.every((key) => labelOf(key) || Object.hasOwn(titles, key)) && keys.filter(isPeriod).length < 2;
  if (!isValid) throw new Problem({ parameter: "by", detail: `by: usage cannot be grouped by "${param("by")}"` });
  return [...new Set(keys)];
}

/**
 * The API's columns for a key.
 * @param {string} key
 */
export function fieldsOf(key) {
  const own = labelOf(key) ? `label_${labelOf(key).replace(/[^-\p{L}\p{M}\p{N}]/gu, "_")}` : key;
  return /** @type {UsageKey[]} */ (key === "pool" ? ["pool", "account", "system"] : [own]);
}

/**
 * What tells a group from the others.
 * @param {UsageRow} group
 * @param {string[]} keys
 */
export const groupID = (group, keys) => JSON.stringify(keys.flatMap(fieldsOf).map((name) => group[name]));

/**
 * @param {UsageRow} group
 * @param {string} key
 * @param {UsageRow[]} groups Those that it is shown among.
 */
export function groupName(group, key, groups) {
  const value = group[fieldsOf(key)[0]];
  if (!value) return labelOf(key) || key === "job" ? `no ${titleOf(key).toLowerCase()}` : "unknown";
  if (isPeriod(key)) return value.slice(0, key === "month" ? 7 : 10);
  if (key === "account") return shortAccount(value, groups);
  const hasNamesake = key === "pool" && groups.some(({ pool, account }) => pool === value && account !== group.account);
  return hasNamesake ? `${value} (${shortAccount(group.account, groups)})` : value;
}

/**
 * @param {string} key
 * @returns {import("../table.js").Column<UsageRow>[]}
 */
export function keyColumns(key) {
  if (key === "pool") return /** @type {import("../table.js").Column<Partial<Subject>>[]} */ (poolColumns);
  const sort = isPeriod(key) ? `-${key}` : fieldsOf(key)[0];
  return [
    { title: key === "week" ? "Week of" : titleOf(key), sort, style: "name", cell: (group, groups) => groupName(group, key, groups) },
  ];
}

/** The clocks' change for the summer puts a period's end up to this many seconds from where periodAfter has it. */
export const clockChange = 3600;

/**
 * The start of a later or an earlier period, with the same offset.
 * @param {string} start With its zone's offset.
 * @param {Period} period
 * @param {number} count
 */
export function periodAfter(start, period, count = 1) {
  const date = new Date(seconds(start.slice(0, 10)) * 1000);
  if (period === "month") date.setUTCMonth(date.getUTCMonth() + count);
  else date.setUTCDate(date.getUTCDate() + count * (period === "week" ? 7 : 1));
  return date.toISOString().slice(0, 10) + start.slice(10);
}

/**
 * @param {string} label
 * @param {string[]} keys
 * @param {number} index Of the key that it sets.
 */
function keyControl(label, keys, index) {
  const key = keys[index] ?? "";
  /** @param {string} chosen */
  const choose = async (chosen) => {
    const kept = keys.map((other) => (other === chosen || (isPeriod(other) && isPeriod(chosen)) ? "" : other));
    kept[index] = chosen;
    // The column that is sorted by may not be in the next grouping.
    change({ by: kept.filter(Boolean).join(","), usage_sort: null });
  };
  const labelKey = labelOf(key) ? key : `${labelPrefix}${keys.includes(`${labelPrefix}team`) ? "project" : "team"}`;
  const choices = { ...(index > 0 && { "": "Nothing" }), [labelKey]: "Label", ...titles };
  /** @param {preact.TargetedEvent<HTMLSelectElement>} event */
  const onChange = (event) => choose(event.currentTarget.value);
  const name = field({ label: "named", name: "label", size: 10, required: true, pattern: "[^,]*[^,\\s][^,]*", value: labelOf(key) });
  return form(
    label,
    (typed) => choose(labelPrefix + typed.label),
    el("label", {}, label, el("select", { onChange }, options(choices, key))),
    labelOf(key) && name,
  );
}

/** @param {Record<string, string>} typed */
async function setZone({ timezone }) {
  await fetchStatus({ timezone }); // it fails on a bad zone, and the page stays as it is
  change({ timezone });
}

const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")];

/** @param {string[]} keys */
export const groupControls = (keys) => [
  keyControl("By", keys, 0),
  keyControl("and by", keys, 1),
  form(
    "Time zone",
    setZone,
    field({ label: "Time zone", name: "timezone", size: 16, list: "zones", placeholder: "UTC", value: param("timezone") }),
    el("datalist", { id: "zones" }, ...zones.map((value) => el("option", { value }))),
  ),
];
