import { request } from "./api.js";
import { el, row } from "./dom.js";
import { iso, number, seconds } from "./format.js";
import { change, currentPage, linkTo, param, spans } from "./view.js";

const pages = { "": "Fleet", findings: "Findings", usage: "Usage", imports: "Imports" };

/** @param {Status} [status] Absent before sign-in. */
export function header(status) {
  const brand = el("a", { className: "brand", href: linkTo("") }, el("img", { src: "static/icon.svg", alt: "", width: 24, height: 24 }), "Tidemark");
  if (!status) return [row(brand)];
  const links = Object.entries(pages).map(([page, title]) =>
    el("a", { id: `nav-${title}`, href: linkTo(page), ariaCurrent: page === currentPage() ? "page" : null }, title),
  );
  const signOut = () => request("session", { method: "DELETE" }).then(() => location.reload());
  return [
    row(
      brand,
      el("nav", {}, ...links),
      el("span", { className: "push muted" }, `Times are UTC · log position ${number(status.position)}`),
      status.guarded && el("button", { onclick: signOut }, "Sign out"),
    ),
    timeControl(),
  ];
}

/**
 * @param {string} id
 * @param {string} name
 */
function moment(id, name) {
  const at = seconds(param(name) ?? "");
  return el("input", { id, type: "datetime-local", step: "1", value: at ? iso(at).slice(0, 19) : "" });
}

/** @param {HTMLInputElement} input */
const inUTC = ({ value }) => value && iso(seconds(`${value}Z`));

function timeControl() {
  const [from, at] = [moment("from", "from"), moment("at", "at")];
  const knownAt = el("input", { id: "known-at", placeholder: "position or time", value: param("known_at") ?? "" });
  const presets = [...Object.keys(spans), undefined].map((span) => {
    const ariaPressed = String(span === param("span") && !param("from"));
    return el("button", { id: `span-${span}`, type: "button", ariaPressed, onclick: () => change({ span, from: null }) }, span ?? "All");
  });
  const travelling = param("at") || param("known_at");
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    change({ from: inUTC(from), span: from.value ? null : param("span"), at: inUTC(at), known_at: knownAt.value.trim() });
  };
  return el(
    "form",
    { className: "row", ariaLabel: "Time", onsubmit },
    el("span", { className: "group" }, ...presets),
    el("label", {}, "From", from),
    el("label", {}, "At", at),
    el("label", {}, "As known at", knownAt),
    el("button", { id: "go" }, "Go"),
    travelling && el("button", { type: "button", onclick: () => change({ at: null, from: null, known_at: null }) }, "Back to now"),
  );
}
