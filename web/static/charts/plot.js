// What all charts share: uPlot inside a page that is drawn again and again.

import { el, useEffect, useLayoutEffect, useRef } from "../dom.js";

/** @typedef {import("uplot")} Plot */
/** @typedef {Omit<import("uplot").Options, "width">} Options */

/** @param {string} name A colour of the style sheet. */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {import("uplot").Axis} own */
export const axis = (own = {}) => ({
  stroke: colour("muted"),
  grid: { stroke: colour("line"), width: 1 },
  ticks: { show: false },
  font: "12px system-ui",
  ...own,
});

const wholeSteps = Array.from({ length: 15 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat();

/** @param {number[]} ticks Large ones are written as 250K or 5M, to fit beside the chart. */
function spellTicks(ticks) {
  const notation = Math.max(...ticks) < 100_000 ? "standard" : "compact";
  return ticks.map((tick) => tick.toLocaleString("en", { notation, maximumSignificantDigits: 5 }));
}

export const countAxis = () => axis({ size: 60, incrs: wholeSteps, values: (_plot, ticks) => spellTicks(ticks) });

/** @type {import("uplot").Scale} */
export const fromZero = { range: (_plot, _min, max) => [0, Math.max(1, (max ?? 0) * 1.08)] };

/**
 * @typedef {object} ChartProps
 * @property {string} description
 * @property {Options} options
 * @property {import("uplot").AlignedData} data
 * @property {unknown} [painted] What the options' hooks draw.
 */

/**
 * Makes its plot anew only when what it shows has changed, and not in the middle of a drag. Series that were hidden stay so.
 * @param {ChartProps} props
 */
function Chart({ description, options, data, painted }) {
  const element = useRef(/** @type {HTMLDivElement | null} */ (null));
  const drawn = useRef({ plot: /** @type {Plot | undefined} */ (undefined), signature: "" });
  useLayoutEffect(() => {
    const { plot, signature } = drawn.current;
    const wanted = JSON.stringify([options, data, painted]);
    if (!element.current || wanted === signature || plot?.select.width) return;
    const hidden = plot?.series.filter(({ show }) => !show).map(({ label }) => label) ?? [];
    const series = options.series.map((one) => ({ ...one, show: !hidden.includes(one.label) }));
    // The new one comes first, so that the page is never shorter and keeps its scroll.
    drawn.current = {
      plot: new uPlot({ ...options, series, width: element.current.clientWidth }, data, element.current),
      signature: wanted,
    };
    plot?.destroy();
  });
  useEffect(() => {
    const fit = () => {
      const { plot } = drawn.current;
      const width = element.current?.clientWidth;
      if (plot && width && plot.width !== width) plot.setSize({ width, height: plot.height });
    };
    const observer = new ResizeObserver(() => requestAnimationFrame(fit));
    if (element.current) observer.observe(element.current);
    return () => {
      observer.disconnect();
      drawn.current.plot?.destroy();
    };
  }, []);
  return el("div", { class: "chart", role: "img", "aria-label": description, ref: element });
}

/** @param {ChartProps} props */
export const chart = (props) => el(Chart, props);
