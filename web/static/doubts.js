// Asks for the times of which less is known, and gives them as the shades of a chart.

import { ask } from "./api.js";
import { rangeOfSpan } from "./charts/shades.js";
import { stepFor } from "./charts/time.js";
import { seconds } from "./format.js";

/**
 * The parts of a range that none of some others overlaps.
 * @param {TimeRange} range
 * @param {TimeRange[]} others In order of time.
 */
function without({ start, end }, others) {
  const parts = [];
  let from = start;
  for (const other of others.filter((candidate) => candidate.end > start && candidate.start < end)) {
    parts.push({ start: from, end: other.start });
    from = other.end;
  }
  return [...parts, { start: from, end }].filter((part) => part.start < part.end);
}

/**
 * The times in which a scope had a gap that its other feed does not cover.
 * @param {CoverageRow[]} stretches
 * @param {Status} status
 * @returns {Shade[]}
 */
function gapsOfStretches(stretches, { newest_at }) {
  const scopes = [...Map.groupBy(stretches, ({ system, account }) => `${system} ${account}`).values()];
  const gaps = scopes.flatMap((own) => {
    const coveredBeside = (/** @type {CoverageRow} */ gap) => own.filter(({ status, feed }) => status === "covered" && feed !== gap.feed);
    return own
      .filter(({ status }) => status === "gap")
      .flatMap((gap) => without(rangeOfSpan({ ...gap, until: gap.until ?? newest_at ?? null }), coveredBeside(gap).map(rangeOfSpan)));
  });
  return gaps.map((gap) => ({ ...gap, kind: "gap", share: 1 / scopes.length }));
}

/** Past this, the server adds the gaps up in buckets. */
const mostStretches = 500;

/**
 * A coarse step shows when the records begin, from which follows the step that a chart needs.
 * @param {Params} filter
 * @param {number} end
 */
async function askBuckets(filter, end) {
  const [first] = (await ask("coverage", { ...filter, step: "7d", limit: 1 })).rows;
  return first ? (await ask("coverage", { ...filter, step: `${stepFor({ start: seconds(first.since), end })}s` })).rows : [];
}

/**
 * The gaps in collection and the time that no record has reached yet, with when the window's records begin and end.
 * @param {Status} status
 * @param {Params} filter
 * @returns {Promise<TimeRange & {shades: Shade[]}>}
 */
export async function askGaps(status, filter) {
  const stretches = await ask("coverage", { ...filter, limit: mostStretches });
  const end = seconds(status.at ?? status.newest_at ?? status.now);
  const rows = stretches.next ? await askBuckets(filter, end) : stretches.rows;
  const start = rows.reduce((first, { since }) => Math.min(first, seconds(since)), end);
  const gaps = stretches.next
    ? bucketShades("gap", rows, ({ scopes, scopes_in_gap }) => scopes_in_gap / scopes)
    : gapsOfStretches(rows, status);
  /** @type {Shade[]} */
  const unheard = status.newest_at ? [{ kind: "unheard", start: seconds(status.newest_at), end: Infinity }] : [];
  return { start, end, shades: [...gaps, ...unheard] };
}

/**
 * @template {Span} Bucket
 * @param {Shade["kind"]} kind
 * @param {Bucket[]} buckets
 * @param {(bucket: Bucket) => number} shareOf
 * @returns {Shade[]}
 */
const bucketShades = (kind, buckets, shareOf) =>
  buckets.map((bucket) => ({ ...rangeOfSpan(bucket), kind, share: shareOf(bucket) })).filter(({ share }) => share > 0);

/**
 * The times in which pools' sizes were assumed, or had lapsed.
 * @param {TotalsRow[]} buckets
 */
export const totalsShades = (buckets) => [
  ...bucketShades("assumed", buckets, ({ assumed_pools, pools, lapsed_pools }) => assumed_pools / (pools + lapsed_pools)),
  ...bucketShades("lapsed", buckets, ({ pools, lapsed_pools }) => lapsed_pools / (pools + lapsed_pools)),
];
