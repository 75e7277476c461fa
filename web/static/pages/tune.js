// Tries autoscale formulas on a pool's recorded tasks.

import { ask, Problem } from "../api.js";
import { rangeOfSpan } from "../charts/shades.js";
import { stepFor } from "../charts/time.js";
import { action, alert, badge, card, el, muted, pendingCard, row } from "../dom.js";
import { askGaps, totalsShades } from "../doubts.js";
import { nothingFound, poolFilter, poolFilters } from "../filters.js";
import { number, time, unknown } from "../format.js";
import { field, form } from "../forms.js";
import { downloads, listing, notesOf, poolColumn, poolColumns, subjectKey, table } from "../table.js";
import { change, go, linkToSubject, linkToTuning, linkWith, onePool, param, windowOf } from "../view.js";
import { editor } from "./tune-editor.js";
import { outcomeColumns, runsCard, withTroubles } from "./tune-runs.js";

/**
 * Gives a fault in what was typed as the answer, so that the text stays in the link and in its field.
 * @template Answer
 * @param {Promise<Answer>} asked
 */
const orProblem = (asked) =>
  asked.catch((error) => {
    if (error instanceof Problem && error.parameter) return error;
    throw error;
  });

/**
 * @param {Status} status
 * @param {Preview} preview
 */
export async function tunePage(status, preview) {
  const name = param("pool");
  if (!name) return poolChoice(status);
  const { from, to, through } = windowOf(status);
  const [pool] = (await ask("pools", { ...onePool(name), to: through })).rows;
  if (!pool) return [el("h1", {}, `Tune ${name}`), muted("Nothing is known of this pool at this time.")];
  const heading = row(
    el(
      "div",
      {},
      el("h1", {}, `Tune ${pool.pool}`),
      muted("A model runs its recorded tasks under a formula. Tidemark never changes a pool."),
    ),
    el("a", { class: "push", href: linkToSubject(pool) }, "The pool's page"),
  );
  preview([heading, pendingCard("Formula", 200), pendingCard("Replay", 400)]);

  const which = { ...onePool(name), from, to };
  const formula = param("formula");
  const [tried, advice] = await Promise.all([
    orProblem(ask("replay", { ...which, formula, interval: formula && param("interval") })),
    param("advise") ? orProblem(ask("advise", { ...which, max_wait: param("max_wait") })) : undefined,
  ]);
  const runs = tried instanceof Problem ? await orProblem(ask("replay", which)) : tried;
  const replayed = runs instanceof Problem ? undefined : runs;
  const error = tried instanceof Problem ? tried.message : "";
  if (replayed?.rows.length === 0 && !formula) return [heading, card("Nothing to replay", null, notesOf(replayed))];
  const own = replayed?.rows.find(({ scenario }) => scenario === "current")?.formula ?? pool.formula ?? "";
  const hasRuns = replayed && replayed.rows.length > 0;
  return [
    heading,
    card("Formula", null, editor(formula ?? own, error)),
    hasRuns && (await replayCard(replayed, which, status)),
    adviceCard(advice),
    replayed && card(hasRuns ? "What the replay rests on" : "Nothing to replay", null, notesOf(replayed)),
  ];
}

/**
 * @param {Page<ReplayRow>} runs
 * @param {Params} which
 * @param {Status} status
 */
async function replayCard(runs, which, status) {
  const range = rangeOfSpan(runs.rows[0]);
  const step = stepFor(range);
  const [steps, gaps, totals] = await Promise.all([
    ask("replay", { ...runs.params, step: `${step}s`, limit: 5000 }),
    askGaps(status, which),
    ask("totals", { ...which, from: runs.rows[0].since, to: runs.rows[0].until, step: `${step}s` }),
  ]);
  return runsCard(runs, steps.rows, { range, shades: [...gaps.shades, ...totalsShades(totals.rows)] }, step);
}

/** @param {AdviseRow} advice */
const savingOf = ({ scenario, saving }) => (scenario === "candidate" ? `${number(100 * saving, 1)}%` : unknown);

/** @param {Page<AdviseRow> | Problem | undefined} advice The search takes a hundred replays, so it runs only once it is asked for. */
function adviceCard(advice) {
  const search = form(
    "Advice",
    async ({ max_wait }) => change({ advise: "yes", max_wait }),
    field({ label: "Longest wait (p95)", name: "max_wait", size: 20, placeholder: "a tenth above today's", value: param("max_wait") }),
    el("button", {}, "Find cheaper formulas"),
  );
  if (!advice || advice instanceof Problem) return card("Advice", null, search, advice && alert(advice.message));
  /** @param {AdviseRow} run */
  const summaryOf = (run) => [
    withTroubles(run.summary ?? "Its own formula", run),
    run.within_max_wait === false && badge("waits too long", "warning"),
  ];
  /** @param {AdviseRow} run */
  const take = ({ scenario, formula }) =>
    scenario === "candidate" && action("Try it", () => go(linkWith({ formula, interval: null }), "pushState", 0));
  const [first] = advice.rows;
  const list = table(
    advice,
    [
      { title: "Formula", style: "wrap", cell: summaryOf },
      { title: "Saves", style: "number", cell: savingOf },
      ...outcomeColumns(advice.rows),
      { title: "Replay", cell: take },
    ],
    { empty: "There is no advice." },
  );
  const period = first && muted(`These figures are for ${time(first.since)} to ${time(first.until)} UTC, which the search did not see.`);
  return card("Advice", downloads(advice), search, period, list);
}

/** @param {Status} status */
async function poolChoice(status) {
  const { from, through } = windowOf(status);
  const pools = await ask("pools", { ...poolFilter(), system: "batch", from, to: through, ...listing("pools", "-resizes") });
  /** @type {import("../table.js").Column<PoolsRow>[]} */
  const columns = [
    poolColumn(linkToTuning),
    poolColumns[1],
    { title: "Status", sort: "status", cell: (pool) => badge(pool.status) },
    { title: "Formula", cell: (pool) => (pool.formula ? "known" : unknown) },
    { title: "Resizes", sort: "-resizes", style: "number", cell: (pool) => number(pool.resizes) },
  ];
  const [byPool, byAccount] = poolFilters();
  return [
    row(el("h1", {}, "Tune"), el("span", { class: "push row" }, byPool, byAccount)),
    card(
      `Batch pools (${number(pools.total)})`,
      null,
      muted(
        "Pick a pool to see what another autoscale formula would have cost, and how long tasks would have waited. That needs its tasks.",
      ),
      table(pools, columns, { empty: nothingFound("No Batch pool is known in this window."), key: subjectKey }),
    ),
  ];
}
