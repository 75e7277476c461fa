import { spanChart, stepChart } from "../chart.js";
import { muted } from "../dom.js";
import { showEvents } from "../evidence.js";
import { number, seconds, time } from "../format.js";

/** @typedef {import("../chart.js").Range} Range */

/**
 * @param {Range} range
 * @param {SizesRow[]} rows Changes, or buckets.
 */
export function sizeChart(range, rows) {
  if (!rows.some(({ size, target, max, last_size }) => (size ?? target ?? max ?? last_size ?? null) !== null))
    return muted("No size is known in this window.");
  const times = [...rows.map(({ since }) => seconds(since)), range.end];
  const values = (/** @type {(row: SizesRow) => Count | undefined} */ pick) => [...rows, rows[rows.length - 1]].map((row) => pick(row) ?? null);
  const bucketed = "max_target" in rows[0];
  const spot = values((row) => (bucketed ? row.max_spot : row.spot));
  const split = spot.some(Boolean);
  return stepChart("The pool's size and target over time", range, times, [
    { label: "Size", tone: split ? "neutral" : "dedicated", kind: "area", values: values((row) => (bucketed ? row.max : row.size)) },
    { label: "Dedicated", tone: "dedicated", kind: "area", values: split ? values((row) => (bucketed ? row.max_dedicated : row.dedicated)) : [] },
    { label: "Spot", tone: "spot", kind: "area", values: split ? spot : [] },
    { label: "Unknown, last size", tone: "warning", kind: "dashed", values: values((row) => (row.size === null ? row.last_size : null)) },
    { label: "Target", tone: "target", kind: "dashed", values: values((row) => (bucketed ? row.max_target : row.target)) },
  ]);
}

/** @param {ResizesRow} resize */
export function openResize(resize) {
  const started = resize.started_at && ` at ${time(resize.started_at)} UTC`;
  const ended = resize.ended_at && ` that ended at ${time(resize.ended_at)} UTC`;
  const title = `Resize to ${number(resize.target)}${started ?? ended ?? ""}`;
  return showEvents(title, [resize.start_event, resize.complete_event], resize.message);
}

/** The tones of resizes, with those that matter most last, since they are drawn on top. */
const resizeTones = ["good", "neutral", "accent", "idle", "critical"];

/** @param {ResizesRow} resize */
function toneOf({ outcome, shortfall }) {
  if (outcome === "succeeded") return shortfall ? "idle" : "good";
  return { failed: "critical", in_progress: "accent" }[outcome] ?? "neutral";
}

/**
 * @param {Range} range
 * @param {ResizesRow[]} resizes
 */
export function resizesChart(range, resizes) {
  const spans = resizes.flatMap((resize) => {
    // One with an unknown start is a mark at its end.
    const start = resize.started_at ?? resize.ended_at;
    if (!start) return [];
    const end = resize.outcome === "in_progress" ? range.end : seconds(resize.ended_at ?? start);
    return { start: seconds(start), end, tone: toneOf(resize), open: () => openResize(resize) };
  });
  spans.sort((a, b) => resizeTones.indexOf(a.tone) - resizeTones.indexOf(b.tone));
  return spanChart("Resizes over time; the table below lists them", range, spans);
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
const readingLasts = 3600;

/**
 * @param {Range} range
 * @param {NodesRow[]} rows At most one reading for each step, with a row for each priority.
 * @param {number} step
 */
export function nodesChart(range, rows, step) {
  if (rows.length === 0) return muted("No poll of node states falls in this window. The log alone does not give them.");
  const lasts = step > readingLasts / 2 ? Math.max(readingLasts, 2 * step) : readingLasts;
  /** @type {{at: number, parts: NodesRow[]}[]} A point with no parts begins a gap. */
  const points = [];
  const readings = [...Map.groupBy(rows, ({ at }) => seconds(at))];
  readings.forEach(([at, parts], i) => {
    points.push({ at, parts });
    const until = Math.min(at + lasts, range.end);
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
  return stepChart(
    "The pool's nodes by state over time",
    range,
    points.map(({ at }) => at),
    lines,
    180,
  );
}
