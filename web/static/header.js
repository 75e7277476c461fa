import { fetchStatus, request } from "./api.js";
import { badge, el, row } from "./dom.js";
import { number, time } from "./format.js";
import { field, form } from "./forms.js";
import { change, currentPage, linkTo, param, spans, tidyTime, windowOf } from "./view.js";

const pages = { "": "Fleet", findings: "Findings", usage: "Usage", tune: "Tune", imports: "Imports" };

const startsOnWideScreen = matchMedia("(min-width: 641px)").matches;

/** @param {Status} [status] Absent before sign-in. */
export function header(status) {
  const icon = el("img", { src: "static/icon.svg", alt: "", width: 24, height: 24 });
  const brand = el("a", { class: "brand", href: linkTo(""), "aria-label": "Tidemark" }, icon, el("span", { class: "wide" }, "Tidemark"));
  if (!status) return [row(brand)];
  const links = Object.entries(pages).map(([page, title]) =>
    el("a", { href: linkTo(page), "aria-current": page === currentPage() ? "page" : undefined }, title),
  );
  const signOut = () => request("session", { method: "DELETE" }).then(() => location.reload());
  return [
    row(
      brand,
      el("nav", {}, ...links),
      status.stale && badge("offline", "critical"),
      el("span", { class: "push muted wide" }, `Times are UTC · log position ${number(status.position)}`),
      status.guarded && el("button", { onClick: signOut }, "Sign out"),
    ),
    el("details", { open: startsOnWideScreen }, el("summary", {}, describeWindow(status)), timeControl()),
  ];
}

/** @param {Status} status */
function describeWindow(status) {
  const { from, to } = windowOf(status);
  const brief = (/** @type {string} */ moment) => time(moment).replace(/:00$/, "");
  const dates = `${from ? `${brief(from)} to` : "All up to"} ${brief(to ?? status.now)} UTC`;
  const newest = !to && status.newest_at && el("span", { class: "wide" }, ` · newest record ${brief(status.newest_at)}`);
  return [dates, param("known_at") && `, as known at ${param("known_at")}`, newest];
}

/** @param {Record<string, string>} typed */
async function setTimes(typed) {
  const times = { from: tidyTime(typed.from), at: tidyTime(typed.at), known_at: tidyTime(typed.known_at) };
  await fetchStatus(times); // it fails on a bad time, and the page stays as it is
  change({ ...times, span: times.from ? null : param("span") });
}

function timeControl() {
  /**
   * @param {string} text
   * @param {boolean} pressed
   * @param {Params} changes
   */
  const preset = (text, pressed, changes) =>
    el("button", { type: "button", "aria-pressed": pressed, onClick: () => change(changes) }, text);
  const isAll = !param("span") && !param("from") && !param("at");
  const travelling = param("at") || param("known_at");
  return form(
    "Time",
    setTimes,
    el(
      "span",
      { class: "group" },
      ...Object.keys(spans).map((span) => preset(span, span === param("span") && !param("from"), { span, from: null })),
      preset("All", isAll, { span: null, from: null, at: null }),
    ),
    field({ label: "From", name: "from", value: param("from"), placeholder: "2026-03-01 or 7d" }),
    field({ label: "At", name: "at", value: param("at"), placeholder: "2026-03-01 10:30" }),
    field({ label: "As known at", name: "known_at", value: param("known_at"), placeholder: "position or time" }),
    el("button", {}, "Go"),
    travelling && el("button", { type: "button", onClick: () => change({ at: null, from: null, known_at: null }) }, "Back to now"),
  );
}
