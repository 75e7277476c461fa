import { ask } from "../api.js";
import { badge, card, el, row } from "../dom.js";
import { showEvents } from "../evidence.js";
import { choice, poolFilter, poolFilters } from "../filters.js";
import { number, time } from "../format.js";
import { downloads, listing, nameOf, poolColumns, table } from "../table.js";
import { param, windowOf } from "../view.js";

/**
 * The parameters for the findings that are open at a moment, or now.
 * @param {string | undefined} at
 */
export const openAt = (at) => (at ? { from: at, to: at } : { status: "open" });

/** @param {string} kind */
const spelled = (kind) => kind.replaceAll("_", " ");

/**
 * @param {Page<FindingsRow>} page
 * @param {{empty: string, brief?: boolean, onePool?: boolean}} options
 */
export function findingsTable(page, { empty, brief, onePool }) {
  return table(
    page,
    [
      { title: "Severity", sort: "-severity", cell: (finding) => badge(finding.severity) },
      !onePool && poolColumns[0],
      { title: "Kind", sort: "kind", style: "wide", cell: (finding) => spelled(finding.kind) },
      { title: "Since", sort: "-since", style: "wide", cell: (finding) => time(finding.since) },
      !brief && { title: "Until", sort: "-until", style: "wide", cell: (finding) => (finding.until ? time(finding.until) : "open") },
      {
        title: "What happened",
        style: "wrap",
        cell: (finding) => el("div", {}, finding.message, !brief && el("div", { className: "muted" }, finding.next)),
      },
    ],
    { empty, open: (finding) => showEvents(`${nameOf(finding)}: ${spelled(finding.kind)}`, finding.events, `${finding.message} ${finding.next}`) },
  );
}

/** @param {Status} status */
export async function findingsPage(status) {
  const { from, to } = windowOf(status);
  const which = param("show") === "open" ? openAt(to) : { from, to };
  const findings = await ask("findings", { ...poolFilter(), ...which, severity: param("severity"), ...listing("findings", "-since") });
  const filters = [
    ...poolFilters(),
    choice("Show", "show", { "": "All", open: "Open" }),
    choice("Severity", "severity", { "": "All", critical: "Critical", "critical,warning": "Warning or worse" }),
  ];
  return [
    row(el("h1", {}, "Findings"), el("span", { className: "push row" }, ...filters)),
    card(`Episodes (${number(findings.total)})`, downloads(findings), findingsTable(findings, { empty: "Nothing was found." })),
  ];
}
