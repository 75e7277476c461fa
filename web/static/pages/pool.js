// A pool's page has only the cards that its system can fill.

import { ask } from "../api.js";
import { stepFor } from "../charts/time.js";
import { askToEnd } from "../corrections.js";
import { action, badge, card, el, figures, muted, row } from "../dom.js";
import { askGaps } from "../doubts.js";
import { showEvents } from "../evidence.js";
import { duration, iso, number, seconds, time } from "../format.js";
import { downloads, listing } from "../table.js";
import { linkToTuning, onePool, param, rangeOf, windowOf } from "../view.js";
import { findingsTable } from "./findings.js";
import { sizeOf } from "./fleet.js";
import { mostDrawn, nodesChart, readingLasts, silenceShades, sizeChart } from "./pool-charts.js";
import { askResizes, durationsCard, resizesCard, resizesLane } from "./pool-resizes.js";
import { demandCard, jobsCard } from "./pool-work.js";
import { usageFigures } from "./usage-figures.js";

/** The systems that report resizes, and nodes by state. */
const nodeSystems = ["batch", "aml"];

/** @param {Status} status */
export async function poolPage(status) {
  const { from, to, through } = windowOf(status);
  const name = param("pool");
  if (!name) return [el("h1", {}, "Pool"), muted("The link names no pool. Pick one on the Fleet page.")];
  const which = onePool(name);
  const inWindow = { ...which, from, to: through };
  const [pools, states, explained, changes, assumptions, gaps, resizes, usage, findings, jobs] = await Promise.all([
    ask("pools", { ...which, to: through }),
    ask("state", { ...which, at: to }),
    ask("explain", { ...which, at: to }),
    ask("sizes", { ...inWindow, limit: mostDrawn }),
    ask("assumptions", { ...inWindow, limit: 20_000 }),
    askGaps(status, inWindow),
    askResizes(inWindow),
    ask("usage", { ...which, from, to }),
    ask("findings", { ...inWindow, ...listing("findings", "-since", 10) }),
    ask("jobs", { ...which, from, to, ...listing("jobs", "-first_at", 10) }),
  ]);
  const [pool] = pools.rows;
  if (!pool) return [el("h1", {}, name), muted("Nothing is known of this pool at this time.")];

  const hasNodes = nodeSystems.includes(pool.system);
  const hasResizes = hasNodes || resizes.drawn.rows.length > 0;
  const range = poolRange(pool, resizes.drawn.rows, status);
  const step = stepFor(range);
  const hasWork = jobs.rows.length > 0;
  const [sizes, nodes, demand] = await Promise.all([
    changes.next ? ask("sizes", { ...inWindow, step: `${step}s`, limit: mostDrawn }) : changes,
    // The reading that holds at the window's start came before it.
    hasNodes && ask("nodes", { ...inWindow, from: from && iso(seconds(from) - readingLasts), step: `${step}s`, limit: 4 * mostDrawn }),
    hasWork && ask("demand", { ...which, from: from ?? iso(Math.floor(range.start)), to, step: `${step}s`, limit: mostDrawn }),
  ]);
  const frame = { range, shades: [...gaps.shades, ...silenceShades(sizes.rows, assumptions.rows)] };
  const canEnd = status.can_write && pool.status !== "deleted";

  return [
    row(
      el("div", {}, el("h1", {}, pool.pool), muted([pool.system, pool.account].filter(Boolean).join(" · "))),
      el(
        "span",
        { class: "push row" },
        hasWork && pool.system === "batch" && el("a", { href: linkToTuning(pool) }, "Tune its formula"),
        canEnd && el("button", { onClick: () => askToEnd(pool) }, "Mark as ended…"),
      ),
    ),
    card(to ? `At ${time(to)} UTC` : "Now", null, summary(pool, states.rows[0]), statements(explained.rows), settings(pool)),
    card(
      pool.size_kind === "configured" ? "Configured size" : "Size against target",
      downloads(changes),
      sizeChart(frame, sizes.rows),
      resizesLane(frame, resizes),
      muted("Drag to zoom.", changes.next && ` Each step shows the peak of ${duration(step * 1000)}.`),
    ),
    nodes && card("Node states", downloads({ table: "nodes", params: inWindow }), nodesChart(frame, nodes.rows, step)),
    demand && demandCard(frame, demand, step),
    el("div", { class: "halves" }, hasResizes && durationsCard(resizes), usageCard(usage, pool, status)),
    card(
      `Findings (${number(findings.total)})`,
      downloads(findings),
      findingsTable(findings, status, { empty: "Nothing was found.", onePool: true }),
    ),
    hasWork && jobsCard(jobs),
    hasResizes && resizesCard(resizes),
  ];
}

/**
 * A pool's data begins with its first event, or with the start of the resize which that completes.
 * @param {PoolsRow} pool
 * @param {ResizesRow[]} resizes
 * @param {Status} status
 */
function poolRange(pool, resizes, status) {
  const starts = [pool.first_event_at ?? status.now, ...resizes.flatMap(({ started_at }) => started_at ?? [])];
  const deletedAt = pool.status === "deleted" && pool.last_seen_at ? seconds(pool.last_seen_at) : undefined;
  return rangeOf(status, Math.min(...starts.map(seconds)), deletedAt);
}

/**
 * @param {PoolsRow} pool
 * @param {StateRow | undefined} state
 */
function summary(pool, state) {
  const ifKnown = (/** @type {Count | undefined} */ count) => typeof count === "number" && number(count);
  return figures([
    ["Size", sizeOf(pool)],
    [pool.system === "hpc" ? "Cap" : "Target", ifKnown(pool.target)],
    ["In use", ifKnown(state?.used)],
    ["Least allowed", ifKnown(state?.min)],
    ["Most allowed", ifKnown(state?.max)],
    ["Status", pool.status && badge(pool.status)],
    ["VM size", pool.vm_size],
  ]);
}

/** @param {ExplainRow[]} rows */
function statements(rows) {
  const item = (/** @type {ExplainRow} */ { statement, events }) =>
    el("li", {}, `${statement} `, events.length > 0 && action("Events", () => showEvents("The events behind this", events, statement)));
  return el("ul", { class: "statements" }, rows.filter(({ topic }) => topic !== "finding").map(item));
}

/** @param {PoolsRow} pool */
function settings({ details }) {
  const pairs = Object.entries(details ?? {}).map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`);
  return pairs.length > 0 && muted(`Settings: ${pairs.join(" · ")}`);
}

/**
 * A size that is only a setting says nothing of what ran.
 * @param {Page<UsageRow>} usage
 * @param {PoolsRow} pool
 * @param {Status} status
 */
function usageCard(usage, pool, status) {
  if (usage.rows.length > 0) return card("Usage", downloads(usage), usageFigures(usage.rows));
  const until = status.at ? `${time(status.at)} UTC` : `the newest record, at ${time(status.newest_at)} UTC`;
  const why = `Hours count from the first known size up to ${until}. This window has no such time.`;
  return pool.size_kind !== "configured" && card("Usage", null, muted(why));
}
