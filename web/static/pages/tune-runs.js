// The runs of a replay, side by side.

import { rangeOfSpan } from "../charts/shades.js";
import { bucketChart } from "../charts/time.js";
import { card, el, figures, muted, qualified } from "../dom.js";
import { counted, duration, hours, mean, number, priced, relativeChange, time } from "../format.js";
import { downloads, table } from "../table.js";

/** @type {Record<Scenario, Pick<import("../charts/time.js").Line, "label" | "tone" | "kind">>} */
const scenarios = {
  actual: { label: "What happened", tone: "neutral", kind: "dashed" },
  current: { label: "Its own formula", tone: "dedicated", kind: "area" },
  candidate: { label: "Your formula", tone: "lapsed", kind: "solid" },
};

/** @param {ReplayRow} run */
function troubles({ unstarted, requeued, terminated, failed_evaluations }) {
  return [
    unstarted > 0 && `${counted(unstarted, "tasks")} never started`,
    requeued > 0 && `${counted(requeued, "runs")} requeued`,
    terminated > 0 && `${counted(terminated, "tasks")} killed`,
    failed_evaluations > 0 && `${counted(failed_evaluations, "evaluations")} failed`,
  ];
}

/**
 * A run's name, with what went wrong in it.
 * @param {Child} name
 * @param {ReplayRow} run
 */
export const withTroubles = (name, run) => qualified(name, ...troubles(run));

/**
 * @param {ReplayRow[]} runs
 * @returns {(import("../table.js").Column<ReplayRow> | false)[]}
 */
export const outcomeColumns = (runs) => [
  { title: "Node-hours", style: "number", cell: (run) => hours(run.node_hours) },
  { title: "Idle", style: "number wide", cell: (run) => hours(run.idle_hours) },
  runs.some((run) => typeof run.cost === "number") && { title: "Cost", style: "number", cell: (run) => priced(run.cost, run.currency) },
  { title: "Wait, mean", style: "number wide", cell: (run) => duration(run.wait_mean_ms) },
  { title: "Wait, p95", style: "number", cell: (run) => duration(run.wait_p95_ms) },
  { title: "Resizes", style: "number wide", cell: (run) => number(run.resizes) },
];

/**
 * The candidate is compared with the pool's own formula, replayed, since those two share the model's assumptions.
 * @param {ReplayRow[]} runs
 */
function comparison(runs) {
  const [, current, candidate] = runs;
  /** @type {(spell: (run: ReplayRow) => string, change?: string) => Child} */
  const against = (spell, change) => qualified(spell(candidate), `${change ? `${change} ` : ""}from ${spell(current)}`);
  const hasCost = typeof candidate?.cost === "number" && candidate.currency === current.currency;
  return figures([
    ["Node-hours", candidate && against((run) => hours(run.node_hours), relativeChange(candidate.node_hours, current.node_hours))],
    ["Cost", hasCost && against((run) => priced(run.cost, run.currency), relativeChange(candidate.cost, current.cost))],
    ["Wait, p95", typeof candidate?.wait_p95_ms === "number" && against((run) => duration(run.wait_p95_ms))],
    ["The model's error", qualified(`${number(100 * current.model_error, 1)}%`, "of the actual node-hours")],
  ]);
}

/**
 * @param {string} title
 * @param {Frame} frame
 * @param {ReplayStepRow[]} steps
 * @param {"size" | "waiting"} name
 * @param {number} height
 */
function runsChart(title, frame, steps, name, height) {
  const buckets = [...Map.groupBy(steps, ({ since }) => since).values()].map((runs) => ({ ...rangeOfSpan(runs[0]), runs }));
  const lines = Object.entries(scenarios).map(([scenario, look]) => ({
    ...look,
    spell: mean,
    value: (/** @type {{runs: ReplayStepRow[]}} */ { runs }) => runs.find((run) => run.scenario === scenario)?.[name] ?? null,
  }));
  return [el("h3", {}, title), bucketChart(`${title} in each run`, frame, buckets, lines, height)];
}

/**
 * @param {Page<ReplayRow>} runs
 * @param {ReplayStepRow[]} steps
 * @param {Frame} frame
 * @param {number} step In seconds.
 */
export function runsCard(runs, steps, frame, step) {
  const [{ since, until }] = runs.rows;
  /** @type {import("../table.js").Column<ReplayRow>} */
  const name = { title: "Run", style: "name prose", cell: (run) => withTroubles(scenarios[run.scenario].label, run) };
  return card(
    "Replay",
    downloads(runs),
    comparison(runs.rows),
    runsChart("Nodes", frame, steps, "size", 220),
    runsChart("Waiting tasks", frame, steps, "waiting", 150),
    muted(
      `From ${time(since)} to ${time(until)} UTC. Gaps in collection are left out. Each step shows the mean of ${duration(step * 1000)}.`,
    ),
    table({ ...runs, notes: [] }, [name, ...outcomeColumns(runs.rows)], { empty: "" }),
  );
}
