// What a writer can put right from the pages. Each takes a reason, which the log keeps.

import { apiURL, ask, messageOf, post, request } from "./api.js";
import { closeDialog, openDialog } from "./dialog.js";
import { alert, el, muted } from "./dom.js";
import { counted, time, unknown } from "./format.js";
import { field, form } from "./forms.js";
import { nameOf, table } from "./table.js";

/**
 * A form that ends with the reason and its button. Closing the dialog draws the page again.
 * @param {string} verb
 * @param {import("./forms.js").Submit} submit
 * @param {...Child} fields
 */
function withReason(verb, submit, ...fields) {
  const reason = field({ label: "Reason", name: "reason", required: true, size: 36, autofocus: true });
  return form(verb, (values) => submit(values).then(closeDialog), ...fields, reason, el("button", {}, verb));
}

/** @type {import("./table.js").Column<EventsRow>[]} */
const eventColumns = [
  { title: "Pool", cell: nameOf },
  { title: "Event", cell: (event) => event.kind.replaceAll("_", " ") },
  { title: "At", cell: (event) => time(event.at) },
  { title: "From", style: "wide wrap", cell: (event) => event.source ?? unknown },
];

/** @param {ImportsRow} load */
async function previewRetraction(load) {
  const now = { import: load.import, known_at: null };
  /** @type {[Retraction, Page<EventsRow>]} */
  const [{ withdrawn, kept }, first] = await Promise.all([
    request(apiURL("retractions/preview", now)),
    ask("events", { ...now, records: "no", limit: 8 }),
  ]);
  return [
    el("p", {}, el("strong", {}, `This would withdraw ${counted(withdrawn, "events")}.`), ` They came from ${load.source}.`),
    kept > 0 && el("p", {}, `${counted(kept, "events")} would stay, since another import brought them too.`),
    table({ ...first, next: null }, eventColumns, { empty: "It stored no event of its own." }),
    muted(first.next && "Those are the first that it stored. ", "Withdrawn events stay in the log, and can be loaded again."),
    withReason("Retract", ({ reason }) => post("retractions", JSON.stringify({ import: load.import, reason }))),
  ];
}

/** @param {ImportsRow} load */
export async function askToRetract(load) {
  const content = await previewRetraction(load).catch((error) => [alert(messageOf(error))]);
  openDialog(`Retract import ${load.import}`, ...content);
}

/** @param {PoolsRow} pool */
export function askToEnd({ system, account, pool, last_seen_at }) {
  /** @type {import("./forms.js").Submit} */
  const end = ({ at, reason }) => post("endings", JSON.stringify({ pool, at, reason }), { system, account: `=${account ?? ""}` });
  openDialog(
    `End ${pool}`,
    el("p", {}, "Record that the pool was gone at a time, where no feed says so. Nothing is done to the pool itself."),
    muted(
      `It was last heard of at ${time(last_seen_at)} UTC, and what is heard after its end still counts.`,
      " To undo this, retract it on Imports.",
    ),
    withReason("End the pool", end, field({ label: "Gone at", name: "at", required: true, placeholder: "2026-03-01 10:30 or now" })),
  );
}

/** @param {FindingsRow} finding */
export function askToAcknowledge(finding) {
  openDialog(
    `Acknowledge a finding of ${nameOf(finding)}`,
    el("p", {}, finding.message),
    muted("It stays listed, and is left out of alerts. To undo this, retract it on Imports."),
    withReason("Acknowledge", ({ reason }) => post("acknowledgements", JSON.stringify({ id: finding.id, reason }))),
  );
}
