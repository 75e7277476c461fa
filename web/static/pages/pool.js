import { ask } from "../api.js";
import { histogram, stepFor } from "../chart.js";
import { badge, card, el, figures, muted } from "../dom.js";
import { showEvents } from "../evidence.js";
import { duration, iso, number, seconds, time, unknown } from "../format.js";
import { downloads, listing, table } from "../table.js";
import { literal, param, windowOf } from "../view.js";
import { findingsTable } from "./findings.js";
import { sizeOf } from "./fleet.js";
import { nodesChart, openResize, resizesChart, sizeChart } from "./pool-charts.js";
import { usageFigures } from "./usage.js";

/** The most rows that a chart draws one by one. Past that, the server gives buckets with their peaks. */
const mostDrawn = 1500;

/** @param {ResizesRow} resize */
const isStartless = (resize) => resize.started_at === null && resize.ended_at !== null;

/** @param {Status} status */
export async function poolPage(status) {
  const { from, to, end: dataEnd } = windowOf(status);
  const name = param("pool") ?? "";
  const which = { system: param("system"), account: `=${param("account") ?? ""}`, pool: literal(name) };
  const [pool] = (await ask("pools", { ...which, to })).rows;
  if (!pool) return [el("h1", {}, name || "Pool"), muted("Nothing is known of this pool at this time.")];

  const ended = pool.status === "deleted" && !to && !from && pool.last_seen_at;
  const start = seconds(from ?? pool.first_event_at ?? iso(dataEnd));
  const last = ended ? seconds(ended) : dataEnd;
  // Without a chosen end there is a margin, so that the latest state has a width.
  const range = { start, end: to ? last : last + Math.max(1, (last - start) / 100) };
  const inWindow = { ...which, from, to };
  const step = stepFor(range);

  const [explained, changes, nodes, drawn, troubled, durations, usage, findings] = await Promise.all([
    ask("explain", { ...which, at: to }),
    ask("sizes", { ...inWindow, limit: mostDrawn }),
    ask("nodes", { ...inWindow, step: `${step}s`, limit: 2 * mostDrawn }),
    ask("resizes", { ...inWindow, sort: "-ended_at", limit: mostDrawn }),
    ask("resizes", { ...inWindow, sort: "-started_at", limit: mostDrawn, outcome: "failed,in_progress" }),
    ask("durations", { ...inWindow, by: "direction" }),
    ask("usage", inWindow),
    ask("findings", { ...inWindow, ...listing("findings", "-since", 10) }),
  ]);
  // Nulls sort last, so resizes with an unknown start can be ordered only by their end.
  const latestFirst = drawn.rows.some(isStartless) ? "-ended_at" : "-started_at";
  const resizes = await ask("resizes", { ...inWindow, ...listing("resizes", latestFirst, 10) });
  const sizes = changes.next ? await ask("sizes", { ...inWindow, step: `${step}s`, limit: mostDrawn }) : changes;

  return [
    el("div", {}, el("h1", {}, pool.pool), muted([pool.system, pool.account].filter(Boolean).join(" · "))),
    card(to ? `At ${time(to)} UTC` : "Now", null, summary(pool), statements(explained.rows)),
    card(
      "Size against target",
      downloads(changes),
      sizeChart(range, sizes.rows),
      drawn.rows.length > 0 && resizesChart(range, [...drawn.rows, ...troubled.rows]),
      muted(
        "Drag to zoom.",
        drawn.rows.length > 0 && " Click a resize for its events: green succeeded, amber fell short, red failed, blue in progress, grey unknown.",
        changes.next && ` Each step shows the peak of ${duration(step * 1000)}.`,
        drawn.next && ` The spans and the histogram show the latest ${number(mostDrawn)} resizes, and the spans earlier failures too.`,
      ),
    ),
    card("Node states", downloads({ ...nodes, params: inWindow }), nodesChart(range, nodes.rows, step)),
    el(
      "div",
      { className: "halves" },
      card(
        "Resize durations",
        downloads(durations),
        ...durationsChart(drawn.rows),
        table(durations, durationColumns, { empty: "No resize ended in this window." }),
      ),
      card("Usage", downloads(usage), usage.rows.length > 0 ? usageFigures(usage.rows) : muted("Nothing ran in this window."), settings(pool)),
    ),
    card(`Findings (${number(findings.total)})`, downloads(findings), findingsTable(findings, { empty: "Nothing was found.", onePool: true })),
    card(
      `Resizes (${number(resizes.total)})`,
      downloads(resizes),
      table(resizes, resizeColumns, { empty: "None in this window.", open: openResize }),
    ),
  ];
}

/** @param {PoolsRow} pool */
function summary(pool) {
  return figures([
    ["Size", sizeOf(pool)],
    ["Target", pool.target !== null && number(pool.target)],
    ["Status", pool.status && badge(pool.status)],
    ["VM size", pool.vm_size],
  ]);
}

/** @param {ExplainRow[]} rows */
function statements(rows) {
  const items = rows
    .filter(({ topic }) => topic !== "finding")
    .map(({ statement, events }) =>
      el(
        "li",
        {},
        `${statement} `,
        events.length > 0 && el("button", { className: "plain", onclick: () => showEvents("The events behind this", events, statement) }, "Events"),
      ),
    );
  return el("ul", { className: "statements" }, ...items);
}

/** @param {ResizesRow[]} resizes */
function durationsChart(resizes) {
  const timed = resizes.filter(({ outcome, duration_ms }) => outcome === "succeeded" && duration_ms !== null);
  const directions = [...new Set(timed.map(({ direction }) => direction ?? "unknown"))].sort();
  const startless = resizes.filter(isStartless).length;
  return [
    timed.length > 0 && histogram(timed.flatMap(({ duration_ms }) => duration_ms ?? [])),
    directions.length > 1 && muted(`The histogram mixes directions (${directions.join(", ")}). The table keeps them apart.`),
    startless > 0 && muted(`Resizes with an unknown start have no duration: ${number(startless)} of ${number(resizes.length)}.`),
  ];
}

/** @param {PoolsRow} pool */
function settings({ details }) {
  const pairs = Object.entries(details ?? {}).map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`);
  return pairs.length > 0 && muted(`Settings: ${pairs.join(" · ")}`);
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
  { title: "Outcome", sort: "outcome", cell: (resize) => badge(resize.outcome) },
  { title: "From", style: "number", cell: (resize) => number(resize.from) },
  { title: "Target", sort: "-target", style: "number", cell: (resize) => number(resize.target) },
  { title: "Got", style: "number", cell: (resize) => number(resize.to) },
  { title: "Took", sort: "-duration_ms", style: "number", cell: (resize) => duration(resize.duration_ms) },
  { title: "Usable within", sort: "-ready_ms", style: "number", cell: (resize) => duration(resize.ready_ms) },
  { title: "Error", style: "wrap", cell: (resize) => (resize.outcome === "failed" && (resize.error_code ?? resize.message)) || unknown },
];
