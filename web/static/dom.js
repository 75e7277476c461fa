// A page is a tree of Preact elements, and Preact changes only what differs from the last tree.
// Nothing is ever built from markup, so users' text stays text.

import { unknown } from "./format.js";

export const { h: el, render, Fragment } = preact;
export const { useEffect, useLayoutEffect, useRef, useState } = preactHooks;

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {...Child} children */
export const row = (...children) => el("div", { class: "row" }, ...children);

/** @param {...Child} children */
export const muted = (...children) => el("p", { class: "muted" }, ...children);

/** @param {...Child} children */
export const alert = (...children) => el("p", { class: "notice critical", role: "alert" }, ...children);

/** @param {...Child} children */
export const notice = (...children) => el("p", { class: "notice" }, ...children);

/**
 * A button that looks like a link.
 * @param {string} text
 * @param {() => void} onClick
 */
export const action = (text, onClick) => el("button", { class: "plain", type: "button", onClick }, text);

/**
 * A card keeps its state when it moves, or its title's count changes.
 * @param {string} title
 * @param {Child} tools
 * @param {...Child} children
 */
export function card(title, tools, ...children) {
  const key = title.replace(/ \(.*/, "");
  return el("section", { class: "card", key }, row(el("h2", {}, title), tools), ...children);
}

/**
 * Keeps the place of a card whose answer has yet to come.
 * @param {string} title
 * @param {number} height
 */
export const pendingCard = (title, height) =>
  card(title, null, el("p", { class: "pending muted", style: { height: `${height}px` } }, "Working…"));

/** @param {[label: string, value: Child][]} pairs Those with no value are left out. */
export function figures(pairs) {
  const shown = pairs.filter(([, value]) => value);
  return el("dl", { class: "figures" }, ...shown.map(([label, value]) => el("div", {}, el("dt", {}, label), el("dd", {}, value))));
}

/**
 * A figure, with lines in small print below it.
 * @param {Child} figure
 * @param {...Child} remarks
 */
export const qualified = (figure, ...remarks) => el("div", {}, figure, ...remarks.map((remark) => remark && el("small", {}, remark)));

/** @type {Record<string, string>} */
const tones = {
  succeeded: "good",
  running: "good",
  covered: "good",
  resizing: "busy",
  in_progress: "busy",
  gap: "warning",
  fell_short: "warning",
  stopping: "warning",
  deleting: "warning",
  unknown: "warning",
  warning: "warning",
  retracted: "warning",
  failed: "critical",
  failing: "critical",
  critical: "critical",
};

/**
 * @param {string | null} word
 * @param {string} [tone] By default, the word's own.
 */
export function badge(word, tone) {
  return word ? el("span", { class: `badge ${tone ?? tones[word] ?? ""}` }, word.replaceAll("_", " ")) : unknown;
}
