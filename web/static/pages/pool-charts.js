import { rangeOfSpan } from "../charts/shades.js";
import { stepChart } from "../charts/time.js";
import { muted } from "../dom.js";
import { seconds } from "../format.js";

/** The most rows that a chart draws one by one. Past that, the server gives buckets with their peaks. */
export const mostDrawn = 1500;

/**
 * @param {SizesRow[]} sizes
 * @param {Span[]} assumptions
 * @returns {Shade[]}
 */
export function silenceShades(sizes, assumptions) {
  /** @type {(spans: Span[], kind: Shade["kind"]) => Shade[]} */
  const shades = (spans, kind) => spans.map((span) => ({ ...rangeOfSpan(span), kind }));
  const lapses = sizes.filter(({ status }) => status === "unknown");
  return [...shades(assumptions, "assumed"), ...shades(lapses, "lapsed")];
}

/**
 * @param {Frame} frame
 * @param {SizesRow[]} rows Changes, or buckets.
 */
export function sizeChart(frame, rows) {
  if (!rows.some(({ size, target, max, last_size }) => (size ?? target ?? max ?? last_size ?? null) !== null))
    return muted("No size is known in this window.");
  const last = rows[rows.length - 1];
  const bucketed = "max_target" in last;
  const lastChange = bucketed ? Math.min(rangeOfSpan(last).end, frame.range.end) : seconds(last.since);
  const times = [...rows.map(({ since }) => seconds(since)), lastChange, frame.range.end];
  /**
   * A bucket shows its peak, and after the last comes the value that it ended with.
   * @param {(row: SizesRow) => Count | undefined} value
   * @param {(row: SizesRow) => Count | undefined} peak
   */
  const values = (value, peak = value) => [...rows.map(bucketed ? peak : value), value(last), value(last)].map((count) => count ?? null);
  /** @type {(name: "size" | "dedicated" | "spot" | "target", peakName: "max" | "max_dedicated" | "max_spot" | "max_target") => Count[]} */
  const peaks = (name, peakName) =>
    values(
      (row) => row[name],
      (row) => row[peakName],
    );
  const spot = peaks("spot", "max_spot");
  const split = spot.some(Boolean);
  const showsBounds = !bucketed && last.size_kind === "configured";
  return stepChart("The pool's size and target over time", frame, times, [
    { label: "Size", tone: split ? "neutral" : "dedicated", kind: "area", values: peaks("size", "max") },
    { label: "Dedicated", tone: "dedicated", kind: "area", values: split ? peaks("dedicated", "max_dedicated") : [] },
    { label: "Spot", tone: "spot", kind: "area", values: split ? spot : [] },
    { label: "In use", tone: "good", kind: "area", values: values((row) => row.used) },
    { label: "Unknown, last size", tone: "warning", kind: "dashed", values: values((row) => (row.size === null ? row.last_size : null)) },
    { label: last.system === "hpc" ? "Cap" : "Target", tone: "target", kind: "dashed", values: peaks("target", "max_target") },
    { label: "Least allowed", tone: "neutral", kind: "dashed", values: showsBounds ? values((row) => row.min) : [] },
    { label: "Most allowed", tone: "target", kind: "dashed", values: showsBounds ? values((row) => row.max) : [] },
  ]);
}

/** @type {[NodeState, string, string][]} From the bottom of the stack up. */
const nodeStates = [
  ["running", "Running", "good"],
  ["idle", "Idle", "idle"],
  ["preparing", "Preparing", "preparing"],
  ["leaving", "Leaving", "neutral"],
  ["preempted", "Pre-empted", "preempted"],
  ["unusable", "Unusable", "critical"],
  ["other", "Other", "target"],
];

/** How long a reading holds, in seconds, as in the usage table. */
export const readingLasts = 3600;

/**
 * @param {Frame} frame
 * @param {NodesRow[]} rows At most one reading for each step, with a row for each priority.
 * @param {number} step
 */
export function nodesChart(frame, rows, step) {
  if (rows.length === 0) return muted("No poll of node states reaches this window. The log alone does not give them.");
  const lasts = step > readingLasts / 2 ? Math.max(readingLasts, 2 * step) : readingLasts;
  /** @type {{at: number, parts: NodesRow[]}[]} A point with no parts begins a gap. */
  const points = [];
  const readings = [...Map.groupBy(rows, ({ at }) => seconds(at))];
  readings.forEach(([at, parts], i) => {
    points.push({ at, parts });
    const until = Math.min(at + lasts, frame.range.end);
    if (until < (readings[i + 1]?.[0] ?? Infinity)) points.push({ at: until, parts: [] });
  });
  const lines = nodeStates
    .filter(([state], i) => i === 0 || rows.some((row) => row[state]))
    .map(([state, label, tone]) => ({
      label,
      tone,
      kind: /** @type {const} */ ("stacked"),
      values: points.map(({ parts }) => (parts.length > 0 ? parts.reduce((sum, part) => sum + (part[state] ?? 0), 0) : null)),
    }));
  // The log may cover a time in which no poll counted the nodes, and that must not look like an empty pool.
  /** @type {Shade[]} */
  const unpolled = points
    .slice(0, -1)
    .flatMap(({ at, parts }, i) => (parts.length > 0 ? [] : { kind: "gap", start: at, end: points[i + 1].at }));
  return stepChart(
    "The pool's nodes by state over time",
    { ...frame, shades: [...frame.shades, ...unpolled] },
    points.map(({ at }) => at),
    lines,
    180,
  );
}
