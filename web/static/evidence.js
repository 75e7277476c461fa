import { ask } from "./api.js";
import { alert, byId, el, muted, row } from "./dom.js";
import { time } from "./format.js";

/** @param {string} record */
function indented(record) {
  try {
    return JSON.stringify(JSON.parse(record), null, 2);
  } catch {
    return record;
  }
}

/** @param {EventsRow} event */
function describe(event) {
  const place = `${event.source}${event.line ? `, line ${event.line}` : ""}`;
  return el(
    "article",
    {},
    el("strong", {}, `Position ${event.position}: ${event.kind.replaceAll("_", " ")}${event.at ? ` at ${time(event.at)} UTC` : ""}`),
    muted(`Recorded ${time(event.recorded_at)} UTC by import ${event.import}, from ${place}`),
    el("pre", {}, indented(event.record)),
  );
}

/** @param {Count[]} positions */
async function eventsAt(positions) {
  // With no position, the API would give the whole log.
  if (positions.length === 0) return [muted("This rests on no single event.")];
  return ask("events", { position: positions.join() }).then(
    ({ rows }) => rows.map(describe),
    (error) => [alert(error.message)],
  );
}

/**
 * Opens the stored events at some positions.
 * @param {string} title
 * @param {Count[]} positions
 * @param {string | null} [remark]
 */
export async function showEvents(title, positions, remark) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("evidence"));
  const events = await eventsAt(positions.filter(Boolean));
  const close = el("button", { className: "push", onclick: () => dialog.close() }, "Close");
  dialog.replaceChildren(row(el("h2", { id: "evidence-title" }, title), close), el("p", {}, remark), ...events);
  dialog.showModal();
}
