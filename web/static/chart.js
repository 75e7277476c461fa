import { el } from "./dom.js";
import { duration, iso, number, time } from "./format.js";
import { change } from "./view.js";

/** @typedef {import("uplot")} Plot */
/** @typedef {{start: number, end: number}} Range In Unix seconds. */

/** @param {string} name A colour of the style sheet. */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {import("uplot").Axis} own */
const axis = (own = {}) => ({
  stroke: colour("muted"),
  grid: { stroke: colour("line"), width: 1 },
  ticks: { show: false },
  font: "12px system-ui",
  ...own,
});

const countAxis = () =>
  axis({ size: 60, incrs: [1, 2, 5].flatMap((n) => [0, 1, 2, 3, 4, 5, 6, 7].map((power) => n * 10 ** power)).sort((a, b) => a - b) });

/** @type {import("uplot").Scale} */
const fromZero = { range: (_plot, _min, max) => [0, Math.max(1, (max ?? 0) * 1.08)] };

/**
 * Draws a chart once its element has a width, and follows that from then on.
 * @param {string} description
 * @param {Omit<import("uplot").Options, "width">} options
 * @param {import("uplot").AlignedData} data
 */
function mount(description, options, data) {
  const element = el("div", { className: "chart", role: "img", ariaLabel: description });
  element.style.minHeight = `${options.height + (options.legend?.show === false ? 0 : 26)}px`;
  /** @type {Plot | undefined} */
  let plot;
  const observer = new ResizeObserver(() => {
    const width = element.clientWidth;
    if (!element.isConnected) {
      plot?.destroy();
      observer.disconnect();
    } else if (plot?.width !== width) {
      requestAnimationFrame(() => {
        plot ??= new uPlot({ ...options, width }, data, element);
        plot.setSize({ width, height: options.height });
      });
    }
  });
  observer.observe(element);
  return element;
}

/** Ticks by the 24-hour clock and ISO dates: from a step in seconds on, the format, and the one for a new year, month or day. */
const timeTicks = [
  [365 * 86_400, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86_400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86_400, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{YYYY}-{MM}-{DD}", null, "\n{MMM} {D}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{YYYY}-{MM}-{DD}", null, "\n{MMM} {D}", null, null, null, 1],
];

/**
 * What all charts over time share. A drag puts its range into the URL, so the finer data is fetched.
 * @param {Range} range
 * @returns {Pick<import("uplot").Options, "tzDate" | "cursor" | "scales" | "hooks" | "padding">}
 */
function overTime({ start, end }) {
  return {
    tzDate: (unixSeconds) => uPlot.tzDate(new Date(unixSeconds * 1000), "UTC"),
    padding: [8, 24, 0, 0],
    cursor: { y: false, points: { show: false }, drag: { x: true, setScale: false, dist: 6 } },
    scales: { x: { range: [start, end] }, y: fromZero },
    hooks: {
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          if (width > 0)
            change({ span: null, from: iso(Math.floor(plot.posToVal(left, "x"))), at: iso(Math.ceil(plot.posToVal(left + width, "x"))) });
        },
      ],
    },
  };
}

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} tone
 * @property {Count[]} values One for each time. Null is a gap.
 * @property {"area" | "stacked" | "dashed"} kind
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
 * @param {Range} range
 * @param {number[]} changes
 * @param {Line[]} all Those with no value are left out.
 * @param {number} height
 */
export function stepChart(description, range, changes, all, height = 220) {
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
  const shared = overTime(range);
  return mount(
    description,
    {
      ...shared,
      height,
      // The value under the cursor is the one that holds there, not the nearest.
      cursor: { ...shared.cursor, dataIdx: (plot, _series, nearest, x) => (plot.data[0][nearest] > x && nearest > 0 ? nearest - 1 : nearest) },
      axes: [axis({ values: timeTicks, space: 70 }), countAxis()],
      bands: Array.from({ length: Math.max(0, stacked - 1) }, (_, i) => ({ series: /** @type {[number, number]} */ ([i + 2, i + 1]) })),
      series: [
        { label: "Since (UTC)", value: (_plot, at) => time(at === null ? null : iso(at)) },
        ...lines.map(({ label, tone, values, kind }) => ({
          label,
          stroke: colour(tone),
          fill: { area: `${colour(tone)}30`, stacked: `${colour(tone)}c8`, dashed: undefined }[kind],
          width: { area: 1.5, stacked: 0, dashed: 1.25 }[kind],
          dash: kind === "dashed" ? [4, 3] : undefined,
          paths: uPlot.paths.stepped?.({ align: 1, alignGaps: 1 }),
          points: { show: false },
          value: (/** @type {Plot} */ _plot, /** @type {number} */ _drawn, /** @type {number} */ _series, /** @type {number | null} */ i) =>
            number(i === null ? null : values[i]),
        })),
      ],
    },
    [times, ...drawn],
  );
}

/**
 * Spans of time in one lane. Later ones are drawn over earlier ones, and win a click.
 * @param {string} description
 * @param {Range} range
 * @param {(Range & {tone: string, open: () => void})[]} spans
 */
export function spanChart(description, range, spans) {
  const shared = overTime(range);
  const leastWidth = 3;
  /** @param {Plot} plot */
  const draw = (plot) => {
    const { left, top, width, height } = plot.bbox;
    for (const span of spans) {
      const from = Math.max(left, plot.valToPos(span.start, "x", true));
      plot.ctx.fillStyle = colour(span.tone);
      plot.ctx.fillRect(
        from,
        top,
        Math.max(leastWidth * devicePixelRatio, Math.min(left + width, plot.valToPos(span.end, "x", true)) - from),
        height,
      );
    }
  };
  /** @param {Plot} plot */
  const listen = (plot) => {
    plot.over.style.cursor = "pointer";
    plot.over.onclick = ({ offsetX }) =>
      spans
        .findLast((span) => plot.valToPos(span.start, "x") - leastWidth <= offsetX && offsetX <= plot.valToPos(span.end, "x") + 2 * leastWidth)
        ?.open();
  };
  return mount(
    description,
    {
      ...shared,
      height: 34,
      legend: { show: false },
      hooks: { ...shared.hooks, draw: [draw], ready: [listen] },
      axes: [{ show: false }, axis({ size: 60, grid: { show: false }, splits: () => [0.5], values: () => ["Resizes"] })],
      series: [{}, { show: true }],
    },
    [
      [range.start, range.end],
      [null, null],
    ],
  );
}

const binWidths = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 6 * 3600, 86_400].map((s) => s * 1000);

/** @param {number[]} millis Not empty. */
export function histogram(millis) {
  const mostBins = 30;
  const longest = Math.max(...millis);
  const width = binWidths.find((candidate) => longest / candidate < mostBins) ?? longest / (mostBins - 1);
  const counts = Array.from({ length: Math.floor(longest / width) + 1 }, () => 0);
  for (const value of millis) counts[Math.floor(value / width)]++;
  return mount(
    `A histogram of the durations of ${millis.length} resizes`,
    {
      height: 170,
      cursor: { x: false, y: false, drag: { x: false }, points: { show: false } },
      scales: { x: { time: false, range: [0, counts.length * width] }, y: fromZero },
      axes: [axis({ size: 30, incrs: binWidths, space: 64, values: (_plot, ticks) => ticks.map(duration) }), countAxis()],
      series: [
        {
          label: "Took",
          value: (_plot, middle) => (middle === null ? duration(null) : `${duration(middle - width / 2)} to ${duration(middle + width / 2)}`),
        },
        {
          label: "Resizes",
          fill: colour("dedicated"),
          width: 0,
          paths: uPlot.paths.bars?.({ size: [0.9] }),
          points: { show: false },
          value: (_plot, n) => number(n),
        },
      ],
    },
    [counts.map((_, i) => (i + 0.5) * width), counts],
  );
}

/** @param {Count[]} sizes */
export function sparkline(sizes) {
  const [barWidth, height] = [5, 20];
  const peak = Math.max(1, ...sizes.map((size) => size ?? 0));
  const bars = sizes.map((size, i) =>
    size === null ? "" : `M${i * barWidth} ${height}v${-Math.max(1, (size / peak) * height)}h${barWidth - 1}V${height}z`,
  );
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "path")).setAttribute("d", bars.join(""));
  for (const [name, value] of Object.entries({ class: "spark", width: sizes.length * barWidth, height, role: "img", "aria-label": `Peak ${peak}` })) {
    svg.setAttribute(name, String(value));
  }
  return svg;
}

const steps = [1, 10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400];

/**
 * The step in seconds that gives a range about one bucket for every two pixels.
 * @param {Range} range
 */
export function stepFor({ start, end }) {
  const mostBuckets = 750;
  return steps.find((step) => (end - start) / step <= mostBuckets) ?? Math.ceil((end - start) / mostBuckets);
}
