import { el } from "../dom.js";
import { duration, number } from "../format.js";
import { axis, chart, colour, countAxis, fromZero } from "./plot.js";

const binWidths = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 6 * 3600, 86_400].map((s) => s * 1000);

/** @param {number[]} millis Not empty. */
export function histogram(millis) {
  const mostBins = 30;
  const longest = Math.max(...millis);
  const width = binWidths.find((candidate) => longest / candidate < mostBins) ?? longest / (mostBins - 1);
  const counts = Array.from({ length: Math.floor(longest / width) + 1 }, () => 0);
  for (const value of millis) counts[Math.floor(value / width)]++;
  return chart({
    description: `A histogram of the durations of ${millis.length} resizes`,
    data: [counts.map((_, i) => (i + 0.5) * width), counts],
    options: {
      height: 170,
      cursor: { x: false, y: false, drag: { x: false }, points: { show: false } },
      scales: { x: { time: false, range: [0, counts.length * width] }, y: fromZero },
      axes: [axis({ size: 30, incrs: binWidths, space: 64, values: (_plot, ticks) => ticks.map(duration) }), countAxis()],
      series: [
        {
          label: "Took",
          value: (_plot, middle) =>
            middle === null ? duration(null) : `${duration(middle - width / 2)} to ${duration(middle + width / 2)}`,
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
  });
}

/** @param {Count[]} sizes */
export function sparkline(sizes) {
  const [barWidth, height] = [5, 20];
  const peak = Math.max(0, ...sizes.map((size) => size ?? 0));
  const bars = sizes.map((size, i) =>
    size === null ? "" : `M${i * barWidth} ${height}v${-Math.max(1, (size / (peak || 1)) * height)}h${barWidth - 1}V${height}z`,
  );
  const attributes = { class: "spark", width: sizes.length * barWidth, height, role: "img", "aria-label": `Peak ${peak}` };
  return el("svg", attributes, el("path", { d: bars.join("") }));
}

/**
 * A thin bar of the stretches in a range. Each is at least a pixel wide, and later ones are drawn over earlier ones.
 * @param {string} description
 * @param {TimeRange} range
 * @param {(TimeRange & {tone: string})[]} stretches
 */
export function strip(description, range, stretches) {
  const [width, height] = [180, 12];
  const pixelAt = (/** @type {number} */ at) => Math.min(width - 1, ((at - range.start) / (range.end - range.start)) * width);
  const bars = stretches.map(({ start, end, tone }) =>
    el("rect", { class: tone, x: pixelAt(start), width: pixelAt(end) - pixelAt(start) + 1, height }),
  );
  return el("svg", { class: "strip", width, height, role: "img", "aria-label": description }, bars);
}
