// Behind each chart over time are the stretches of which less is known.

import { el } from "../dom.js";
import { seconds } from "../format.js";
import { colour } from "./plot.js";

/** @type {Record<Shade["kind"], string>} */
const labels = { gap: "Gap in collection", assumed: "Size assumed", lapsed: "Lapsed: size unknown", unheard: "After the newest record" };

/**
 * @param {Span} span
 * @returns {TimeRange}
 */
export const rangeOfSpan = ({ since, until }) => ({ start: seconds(since), end: until ? seconds(until) : Infinity });

/**
 * Assumed time is hatched and lapsed time dotted, so that neither is told by its colour alone.
 * @param {CanvasRenderingContext2D} context
 * @param {Shade["kind"]} kind
 */
function fillOf(context, kind) {
  const size = Math.round(7 * devicePixelRatio);
  const tile = new OffscreenCanvas(size, size);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = colour(kind);
  if (kind === "assumed") {
    for (let x = 0; x < size; x++) pen.fillRect(x, size - 1 - x, devicePixelRatio, 1);
  } else if (kind === "lapsed") {
    pen.fillRect(0, 0, 2 * devicePixelRatio, 2 * devicePixelRatio);
  } else {
    pen.fillRect(0, 0, size, size);
  }
  return context.createPattern(tile, "repeat") ?? "";
}

/**
 * A shade of only some of the pools is paler, and has a full strip along the top so that it still shows.
 * @param {import("uplot")} plot
 * @param {Shade[]} shades
 */
export function paintShades(plot, shades) {
  const { ctx: context, bbox } = plot;
  const { min = 0, max = 0 } = plot.scales.x;
  const pixelAt = (/** @type {number} */ at) => Math.round(plot.valToPos(Math.max(min, Math.min(max, at)), "x", true));
  context.save();
  for (const [kind, ofKind] of Map.groupBy(shades, (shade) => shade.kind)) {
    context.fillStyle = fillOf(context, kind);
    for (const { start, end, share = 1 } of ofKind) {
      const width = pixelAt(end) - pixelAt(start);
      context.globalAlpha = share;
      context.fillRect(pixelAt(start), bbox.top, width, bbox.height);
      context.globalAlpha = 1;
      if (share < 1) context.fillRect(pixelAt(start), bbox.top, width, 8 * devicePixelRatio);
    }
  }
  context.restore();
}

/**
 * @param {TimeRange} range
 * @param {Shade[]} shades
 */
export const shadesIn = (range, shades) => shades.filter(({ start, end }) => start < range.end && end > range.start);

/** @param {Shade[]} shades */
export function shadesKey(shades) {
  const kinds = [...new Set(shades.map(({ kind }) => kind))];
  return el("div", { class: "key" }, ...kinds.map((kind) => el("span", {}, el("i", { class: kind }), labels[kind])));
}
