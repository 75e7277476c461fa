import { ask } from "../api.js";
import { histogram } from "../charts/small.js";
import { spanChart } from "../charts/time.js";
import { badge, card, muted } from "../dom.js";
import { showEvents } from "../evidence.js";
import { duration, number, seconds, time, unknown } from "../format.js";
import { downloads, listing, table } from "../table.js";
import { mostDrawn } from "./pool-charts.js";

/** @typedef {Awaited<ReturnType<typeof askResizes>>} Resizes */

/** @param {ResizesRow} resize */
const isStartless = (resize) => resize.started_at === null && resize.ended_at !== null;

/**
 * The API selects resizes by their start, so a window that begins during one is widened to that start.
 * @param {Params & {from?: string}} window
 */
async function widenedToResize(window) {
  if (!window.from) return window;
  const [earlier] = (await ask("resizes", { ...window, from: null, to: window.from, sort: "-started_at", limit: 1 })).rows;
  const isUnderWay = earlier?.outcome === "in_progress" || seconds(earlier?.ended_at ?? window.from) > seconds(window.from);
  return { ...window, from: isUnderWay ? (earlier.started_at ?? window.from) : window.from };
}

/** @param {Params & {from?: string}} poolAndWindow */
export async function askResizes(poolAndWindow) {
  const inWindow = await widenedToResize(poolAndWindow);
  const [drawn, troubled, durations] = await Promise.all([
    ask("resizes", { ...inWindow, sort: "-ended_at", limit: mostDrawn }),
    ask("resizes", { ...inWindow, sort: "-started_at", limit: mostDrawn, outcome: "failed,in_progress" }),
    ask("durations", { ...inWindow, by: "direction" }),
  ]);
  // Nulls sort last, so resizes with an unknown start can be ordered only by their end.
  const latestFirst = drawn.rows.some(isStartless) ? "-ended_at" : "-started_at";
  const listed = await ask("resizes", { ...inWindow, ...listing("resizes", latestFirst, 10) });
  return { drawn, troubled, durations, listed };
}

/** @param {ResizesRow} resize */
function openResize(resize) {
  const started = resize.started_at && ` at ${time(resize.started_at)} UTC`;
  const ended = resize.ended_at && ` that ended at ${time(resize.ended_at)} UTC`;
  const title = `Resize to ${number(resize.target)}${started ?? ended ?? ""}`;
  return showEvents(title, [resize.start_event, resize.complete_event], resize.message);
}

/**
 * Batch can report success short of the target.
 * @param {ResizesRow} resize
 */
const outcomeOf = ({ outcome, shortfall }) => (outcome === "succeeded" && shortfall ? "fell_short" : outcome);

/** @type {Record<string, string>} By outcome, with those that matter most last, since they are drawn on top. */
const tones = {
  succeeded: "good",
  superseded: "neutral",
  unknown: "neutral",
  in_progress: "accent",
  fell_short: "idle",
  failed: "critical",
};

/**
 * @param {Frame} frame
 * @param {Resizes} resizes
 */
export function resizesLane(frame, { drawn, troubled }) {
  const rank = (/** @type {ResizesRow} */ resize) => Object.keys(tones).indexOf(outcomeOf(resize));
  const inOrder = [...drawn.rows, ...troubled.rows].sort((a, b) => rank(a) - rank(b));
  const spans = inOrder.flatMap((resize) => {
    // One with an unknown start is a mark at its end.
    const start = resize.started_at ?? resize.ended_at;
    if (!start) return [];
    const end = resize.outcome === "in_progress" ? frame.range.end : seconds(resize.ended_at ?? start);
    return { start: seconds(start), end, tone: tones[outcomeOf(resize)], open: () => openResize(resize) };
  });
  return (
    spans.length > 0 && [
      spanChart("Resizes over time; the table below lists them", frame, spans),
      muted(
        "Click a resize for its events: green succeeded, amber fell short, red failed, blue in progress, grey unknown.",
        drawn.next && ` The spans and the histogram show the latest ${number(mostDrawn)} resizes, and the spans earlier failures too.`,
      ),
    ]
  );
}

/** @param {Resizes} resizes */
export function durationsCard({ drawn, durations }) {
  const timed = drawn.rows.filter(({ outcome, duration_ms }) => outcome === "succeeded" && duration_ms !== null);
  const directions = [...new Set(timed.map(({ direction }) => direction ?? "unknown"))].sort();
  const startless = drawn.rows.filter(isStartless).length;
  return (
    durations.rows.length > 0 &&
    card(
      "Resize durations",
      downloads(durations),
      timed.length > 1 && histogram(timed.flatMap(({ duration_ms }) => duration_ms ?? [])),
      directions.length > 1 && muted(`The histogram mixes directions (${directions.join(", ")}). The table keeps them apart.`),
      startless > 0 && muted(`Resizes with an unknown start have no duration: ${number(startless)} of ${number(drawn.rows.length)}.`),
      table(durations, durationColumns, { empty: "" }),
    )
  );
}

/** @param {Resizes} resizes */
export function resizesCard({ listed }) {
  const key = (/** @type {ResizesRow} */ resize) => [resize.started_at ?? resize.ended_at];
  return card(
    `Resizes (${number(listed.total)})`,
    downloads(listed),
    table(listed, resizeColumns, { empty: "None in this window.", key, open: openResize }),
  );
}

/** @type {import("../table.js").Column<DurationsRow>[]} */
const durationColumns = [
  { title: "Direction", cell: (group) => group.direction ?? "unknown" },
  { title: "Ended", style: "number", cell: (group) => number(group.count) },
  { title: "Failed", style: "number", cell: (group) => number(group.failed) },
  { title: "Median", style: "number", cell: (group) => duration(group.p50_ms) },
  { title: "95%", style: "number", cell: (group) => duration(group.p95_ms) },
  { title: "Longest", style: "number", cell: (group) => duration(group.max_ms) },
];

/** @type {import("../table.js").Column<ResizesRow>[]} */
const resizeColumns = [
  { title: "Started", sort: "-started_at", cell: (resize) => (resize.started_at ? time(resize.started_at) : "unknown") },
  { title: "Ended", sort: "-ended_at", cell: (resize) => time(resize.ended_at) },
  { title: "Outcome", sort: "outcome", cell: (resize) => badge(outcomeOf(resize)) },
  { title: "From", style: "number", cell: (resize) => number(resize.from) },
  { title: "Target", sort: "-target", style: "number", cell: (resize) => number(resize.target) },
  { title: "Got", style: "number", cell: (resize) => number(resize.to) },
  { title: "Took", sort: "-duration_ms", style: "number", cell: (resize) => duration(resize.duration_ms) },
  { title: "Usable within", sort: "-ready_ms", style: "number", cell: (resize) => duration(resize.ready_ms) },
  { title: "Error", style: "wrap", cell: (resize) => (resize.outcome === "failed" && (resize.error_code ?? resize.message)) || unknown },
];
