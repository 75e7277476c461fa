import { ask } from "../api.js";
import { askToAcknowledge } from "../corrections.js";
import { action, badge, card, el, row } from "../dom.js";
import { showEvents } from "../evidence.js";
import { choice, nothingFound, poolFilter, poolFilters } from "../filters.js";
import { number, time } from "../format.js";
import { downloads, listing, nameOf, poolColumns, subjectKey, table } from "../table.js";
import { param, windowOf } from "../view.js";

/**
 * The parameters for the findings that are open at the chosen moment, or now.
 * @param {Status} status
 */
export const openFindings = (status) => ({ status: "open", to: windowOf(status).through });

/** @param {string} kind */
const spelled = (kind) => kind.replaceAll("_", " ");

/**
 * Only what is open has its severity's colour. A narrow screen has no column Until, so it says so here.
 * @param {FindingsRow} finding
 */
function severityOf({ severity, until }) {
  return [badge(severity, until ? "" : undefined), el("small", { class: "narrow" }, until ? "closed" : "open")];
}

/**
 * @param {FindingsRow} finding
 * @param {Status} status
 */
function acknowledgementOf(finding, { can_write }) {
  if (finding.acknowledged_at) return el("div", {}, badge("acknowledged"), ` ${finding.acknowledged_for}`);
  const canAcknowledge = can_write && finding.id && !finding.until;
  const button = action("Acknowledge…", () => askToAcknowledge(finding));
  return canAcknowledge && el("div", {}, button);
}

/**
 * @param {Page<FindingsRow>} page
 * @param {Status} status
 * @param {{empty: string, brief?: boolean, onePool?: boolean}} options
 */
export function findingsTable(page, status, { empty, brief, onePool }) {
  return table(
    page,
    [
      { title: "Severity", sort: "-severity", cell: severityOf },
      !onePool && poolColumns[0],
      { title: "Kind", sort: "kind", style: "wide", cell: (finding) => spelled(finding.kind) },
      { title: "Since", sort: "-since", style: "wide", cell: (finding) => time(finding.since) },
      !brief && { title: "Until", sort: "-until", style: "wide", cell: (finding) => (finding.until ? time(finding.until) : "open") },
      {
        title: "What happened",
        style: "wrap message",
        cell: (finding) => [finding.message, !brief && el("div", { class: "muted" }, finding.next), acknowledgementOf(finding, status)],
      },
    ],
    {
      empty,
      key: (finding) => [...subjectKey(finding), finding.kind, finding.since],
      open: (finding) => showEvents(`${nameOf(finding)}: ${spelled(finding.kind)}`, finding.events, `${finding.message} ${finding.next}`),
    },
  );
}

/** @param {Status} status */
export async function findingsPage(status) {
  const { from, through } = windowOf(status);
  const which = param("show") === "open" ? openFindings(status) : { from, to: through };
  const findings = await ask("findings", { ...poolFilter(), ...which, severity: param("severity"), ...listing("findings", "-since") });
  const filters = [
    ...poolFilters(),
    choice("Show", "show", { "": "All", open: "Open" }),
    choice("Severity", "severity", { "": "All", critical: "Critical", "critical,warning": "Warning or worse" }),
  ];
  return [
    row(el("h1", {}, "Findings"), el("span", { class: "push row" }, ...filters)),
    card(
      `Episodes (${number(findings.total)})`,
      downloads(findings),
      findingsTable(findings, status, { empty: nothingFound("Nothing was found.") }),
    ),
  ];
}
