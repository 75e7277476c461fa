import { ask } from "../api.js";
import { askToRetract } from "../corrections.js";
import { action, badge, card, el, muted } from "../dom.js";
import { duration, number, time, unknown } from "../format.js";
import { downloads, listing, pageOf, table } from "../table.js";
import { param } from "../view.js";
import { collectionCard } from "./collection.js";
import { mostListed, placeOf, uploader } from "./upload.js";

/**
 * Loads belong to the time of their recording, so only As known at hides any.
 * @param {Status} status
 */
export async function importsPage(status) {
  const [imports, rejections, collection] = await Promise.all([
    ask("imports", listing("imports", "-import", 20)),
    ask("rejections", listing("rejections", "-import", 20)),
    collectionCard(status),
  ]);
  const sources = pageOf("sources", status.sources ?? []);
  return [
    el("h1", {}, "Imports"),
    card("Load files", null, status.can_write ? uploader() : muted("Loading needs the write token.")),
    sources.rows.length > 0 && card("Live sources", null, table(sources, sourceColumns(status), { empty: "" })),
    collection,
    card(
      `Loads (${number(imports.total)})`,
      downloads(imports),
      table(imports, [...importColumns, status.can_write && retractColumn], {
        empty: param("known_at") ? "Nothing had been loaded by then." : "Nothing has been loaded.",
        key: (load) => [load.import],
      }),
    ),
    card(
      `Rejected records (${number(rejections.total)})`,
      downloads(rejections),
      table(rejections, rejectionColumns, { empty: "None." }),
      rejections.rows.length > 0 && muted(`At most the first ${number(mostListed)} of each file are listed. Loads counts them all.`),
    ),
  ];
}

/**
 * @param {Status} status
 * @returns {import("../table.js").Column<SourceStatus>[]}
 */
const sourceColumns = ({ stale }) => [
  { title: "Source", cell: (source) => source.name },
  { title: "State", cell: (source) => (stale ? badge("unknown") : badge(source.failing ? "failing" : "running")) },
  { title: "Lag", style: "number", cell: (source) => duration(stale ? null : Math.floor(source.lag_seconds) * 1000) },
  { title: "Last read", cell: (source) => time(source.last_read_at) },
  {
    title: "Last error",
    style: "wrap",
    cell: (source) => (source.last_error ? `${time(source.last_error_at)}: ${source.last_error}` : unknown),
  },
];

/**
 * @param {string} title
 * @param {keyof Counts} name
 * @param {string} style
 * @returns {import("../table.js").Column<ImportsRow>}
 */
const count = (title, name, style = "number") => ({ title, sort: `-${name}`, style, cell: (load) => number(load[name]) });

/** @type {import("../table.js").Column<ImportsRow>[]} */
const importColumns = [
  { title: "Import", sort: "-import", style: "number", cell: (load) => String(load.import) },
  { title: "Recorded", style: "wide", cell: (load) => time(load.recorded_at) },
  {
    title: "From",
    style: "wrap",
    cell: (load) => [`${load.source} ${load.options ?? ""}`, load.retracted_at && el("div", {}, badge("retracted"), ` ${load.reason}`)],
  },
  count("Accepted", "accepted"),
  count("Duplicates", "duplicates", "number wide"),
  count("Skipped", "skipped", "number wide"),
  count("Rejected", "rejected"),
];

/** @type {import("../table.js").Column<ImportsRow>} */
const retractColumn = { title: "Undo", cell: (load) => !load.retracted_at && action("Retract…", () => askToRetract(load)) };

/** @type {import("../table.js").Column<RejectionsRow>[]} */
const rejectionColumns = [
  { title: "Import", sort: "-import", cell: (rejection) => [`${rejection.import} `, rejection.retracted_at && badge("retracted")] },
  { title: "Place", style: "wrap", cell: placeOf },
  { title: "Cause", style: "wrap", cell: (rejection) => rejection.cause },
];
