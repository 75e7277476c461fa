// Charts over time. A drag puts its range into the URL, so the finer data is fetched.

import { el } from "../dom.js";
import { iso, number, time, unknown } from "../format.js";
import { change } from "../view.js";
import { axis, chart, colour, countAxis, fromZero } from "./plot.js";
import { paintShades, shadesIn, shadesKey } from "./shades.js";

/** @typedef {import("uplot")} Plot */

/** Ticks by the 24-hour clock and ISO dates: from a step in seconds on, the format, and the one for a new year, month or day. */
const timeTicks = [
  [365 * 86_400, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86_400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86_400, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{YYYY}-{MM}-{DD}", null, "\n{MMM} {D}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{YYYY}-{MM}-{DD}", null, "\n{MMM} {D}", null, null, null, 1],
];

const leastDragPixels = 8;

/** @param {Plot} plot */
function zoomToSelection(plot) {
  const { left, width } = plot.select;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  if (width < leastDragPixels) return;
  change({ span: null, from: iso(Math.floor(plot.posToVal(left, "x"))), at: iso(Math.ceil(plot.posToVal(left + width, "x"))) });
}

/**
 * Lets a finger or a pen select, as uPlot lets only a mouse.
 * @param {Plot} plot
 */
function selectByTouch(plot) {
  const { over } = plot;
  const offsetOf = (/** @type {PointerEvent} */ { clientX }) =>
    Math.max(0, Math.min(over.clientWidth, clientX - over.getBoundingClientRect().left));
  over.onpointerdown = (down) => {
    if (down.pointerType === "mouse") return;
    const start = offsetOf(down);
    /** @param {PointerEvent} event */
    const follow = (event) => {
      const width = event.type === "pointercancel" ? 0 : Math.abs(offsetOf(event) - start);
      const isDone = event.type !== "pointermove";
      plot.setSelect({ left: Math.min(start, offsetOf(event)), width, top: 0, height: over.clientHeight }, isDone);
      if (isDone) listen(null);
    };
    const listen = (/** @type {typeof follow | null} */ handler) =>
      Object.assign(over, { onpointermove: handler, onpointerup: handler, onpointercancel: handler });
    listen(follow);
  };
}

/**
 * @param {Frame} frame
 * @returns {Pick<import("uplot").Options, "tzDate" | "cursor" | "scales" | "padding"> & {hooks: import("uplot").Hooks.Arrays}}
 */
function overTime({ range, shades }) {
  return {
    tzDate: (unixSeconds) => uPlot.tzDate(new Date(unixSeconds * 1000), "UTC"),
    padding: [8, 24, 0, 0],
    cursor: { y: false, points: { show: false }, drag: { x: true, setScale: false, dist: leastDragPixels } },
    scales: { x: { range: [range.start, range.end] }, y: fromZero },
    hooks: { init: [selectByTouch], setSelect: [zoomToSelection], drawClear: [(plot) => paintShades(plot, shades)] },
  };
}

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} tone
 * @property {Count[]} values One for each time. Null is a gap.
 * @property {"area" | "stacked" | "solid" | "dashed"} kind
 * @property {(value: Count) => string} [spell] By default, as a whole number.
 */

/**
 * Repeats the values just before each gap, since uPlot ends a line at its last point, not at the null after it.
 * @param {number[]} times
 * @param {Line[]} lines
 */
function heldUntilGaps(times, lines) {
  const points = times.flatMap((at, index) => {
    const gapBegins = index > 0 && lines.some(({ values }) => values[index] === null && values[index - 1] !== null);
    const held = gapBegins ? [{ at: Math.max(times[index - 1], at - 0.001), index: index - 1 }] : [];
    return [...held, { at, index }];
  });
  return {
    times: points.map(({ at }) => at),
    lines: lines.map((line) => ({ ...line, values: points.map(({ index }) => line.values[index]) })),
  };
}

/**
 * A step chart. Each value holds until the next time.
 * @param {string} description
 * @param {Frame} frame
 * @param {number[]} changes
 * @param {Line[]} all Those with no value are left out.
 * @param {number} height
 */
export function stepChart(description, frame, changes, all, height = 220) {
  const known = all.filter(({ values }) => values.some((value) => value !== null));
  const { times, lines } = heldUntilGaps(changes, known);
  const floor = times.map(() => 0);
  const drawn = lines.map(({ values, kind }) =>
    values.map((value, i) => {
      if (value === null || kind !== "stacked") return value;
      floor[i] += value;
      return floor[i];
    }),
  );
  const stacked = lines.filter(({ kind }) => kind === "stacked").length;
  const shared = overTime(frame);
  const steps = frame.steps ?? { label: "Since (UTC)", nameAt: (at) => time(iso(at)) };
  /** @type {import("./plot.js").Options} */
  const options = {
    ...shared,
    height,
    // The value under the cursor is the one that holds there, not the nearest.
    cursor: {
      ...shared.cursor,
      dataIdx: (plot, _series, nearest, x) => (plot.data[0][nearest] > x && nearest > 0 ? nearest - 1 : nearest),
    },
    axes: [axis({ values: timeTicks, space: 70 }), countAxis()],
    bands: Array.from({ length: Math.max(0, stacked - 1) }, (_, i) => ({ series: /** @type {[number, number]} */ ([i + 2, i + 1]) })),
    series: [
      { label: steps.label, value: (_plot, at) => (at === null ? unknown : steps.nameAt(at)) },
      ...lines.map(({ label, tone, values, kind, spell = number }) => ({
        label,
        stroke: colour(tone),
        fill: { area: `${colour(tone)}30`, stacked: `${colour(tone)}c8`, solid: undefined, dashed: undefined }[kind],
        width: { area: 1.5, stacked: 0, solid: 1.75, dashed: 1.25 }[kind],
        dash: kind === "dashed" ? [4, 3] : undefined,
        paths: uPlot.paths.stepped?.({ align: 1, alignGaps: 1 }),
        points: { show: false },
        value: (/** @type {Plot} */ _plot, /** @type {number} */ _drawn, /** @type {number} */ _series, /** @type {number | null} */ i) =>
          spell(i === null ? null : values[i]),
      })),
    ],
  };
  return el(
    "div",
    {},
    chart({ description, options, data: [times, ...drawn], painted: frame }),
    shadesKey(shadesIn(frame.range, frame.shades)),
  );
}

/**
 * Spans of time in one lane. Later ones are drawn over earlier ones, and win a click.
 * @param {string} description
 * @param {Frame} frame
 * @param {(TimeRange & {tone: string, open: () => void})[]} spans
 */
export function spanChart(description, frame, spans) {
  const shared = overTime(frame);
  const leastWidth = 3;
  /** @param {Plot} plot */
  const draw = (plot) => {
    const { left, top, width, height } = plot.bbox;
    for (const span of spans) {
      const from = Math.max(left, plot.valToPos(span.start, "x", true));
      const to = Math.min(left + width, plot.valToPos(span.end, "x", true));
      plot.ctx.fillStyle = colour(span.tone);
      plot.ctx.fillRect(from, top, Math.max(leastWidth * devicePixelRatio, to - from), height);
    }
  };
  /** @param {Plot} plot */
  const listen = (plot) => {
    plot.over.style.cursor = "pointer";
    plot.over.onclick = ({ offsetX }) =>
      spans
        .findLast(
          (span) => plot.valToPos(span.start, "x") - leastWidth <= offsetX && offsetX <= plot.valToPos(span.end, "x") + 2 * leastWidth,
        )
        ?.open();
  };
  /** @type {import("./plot.js").Options} */
  const options = {
    ...shared,
    height: 34,
    legend: { show: false },
    hooks: { ...shared.hooks, draw: [draw], ready: [listen] },
    axes: [{ show: false }, axis({ size: 60, grid: { show: false }, splits: () => [0.5], values: () => ["Resizes"] })],
    series: [{}, {}],
  };
  const times = [frame.range.start, frame.range.end];
  return chart({ description, options, data: [times, [null, null]], painted: [frame, spans] });
}

const roundSteps = [1, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400];

/**
 * The step in seconds that gives a range about one bucket for every two pixels.
 * @param {TimeRange} range
 */
export function stepFor({ start, end }) {
  const mostBuckets = 750;
  return roundSteps.find((step) => (end - start) / step <= mostBuckets) ?? Math.ceil((end - start) / mostBuckets);
}

/**
 * Draws buckets, each of which holds until its end. Time between them is left empty.
 * @template {TimeRange} Bucket
 * @param {string} description
 * @param {Frame} frame
 * @param {Bucket[]} buckets In order of time.
 * @param {(Omit<Line, "values"> & {value: (bucket: Bucket) => Count})[]} lines
 * @param {number} [height]
 */
export function bucketChart(description, frame, buckets, lines, height) {
  const points = buckets.flatMap((bucket, i) => {
    const isFollowed = buckets[i + 1]?.start <= bucket.end;
    return [{ at: bucket.start, bucket }, ...(isFollowed ? [] : [{ at: bucket.end, bucket: null }])];
  });
  const times = points.map(({ at }) => at);
  const drawn = lines.map((line) => ({ ...line, values: points.map(({ bucket }) => bucket && line.value(bucket)) }));
  return stepChart(description, frame, times, drawn, height);
}
