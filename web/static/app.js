import { fetchStatus, forgetAnswers, request, SignedOut } from "./api.js";
import { alert, byId, card, el, replace } from "./dom.js";
import { header } from "./header.js";
import { findingsPage } from "./pages/findings.js";
import { fleetPage } from "./pages/fleet.js";
import { importsPage, welcome } from "./pages/imports.js";
import { poolPage } from "./pages/pool.js";
import { usagePage } from "./pages/usage.js";
import { currentPage, go } from "./view.js";

/** @type {Record<string, (status: Status) => Promise<import("./dom.js").Child[]>>} */
const pages = { "": fleetPage, pool: poolPage, findings: findingsPage, usage: usagePage, imports: importsPage };

const pollMillis = 2000;

/** Counts the drawings, so that a slow one cannot replace a later one. */
let drawings = 0;
/** What the page was last drawn from. */
let drawnFrom = "";

/** @param {Status} status */
function fingerprint({ rows, damage, sources }) {
  return JSON.stringify([
    rows,
    damage,
    sources?.map((source) => [source.failing, currentPage() === "imports" && Math.floor(source.lag_seconds / 10)]),
  ]);
}

/** @param {Status} status */
function warnings({ damage, sources = [] }) {
  const failing = sources.filter((source) => source.failing);
  return [damage && alert(damage), ...failing.map(({ name, last_error }) => alert(`${name} is failing: ${last_error}`))];
}

/** @param {boolean} moved Whether the view has changed, and not just the data. */
async function draw(moved) {
  const drawing = ++drawings;
  const page = byId("page");
  page.ariaBusy = String(moved);
  /** @type {Status | undefined} */
  let status;
  let content;
  try {
    status = await fetchStatus();
    if (fingerprint(status) !== drawnFrom) forgetAnswers();
    drawnFrom = fingerprint(status);
    const empty = status.position === 0 && currentPage() !== "imports";
    content = [...warnings(status), ...(empty ? welcome(status) : await pages[currentPage()](status))];
  } catch (error) {
    if (error instanceof SignedOut) return signIn();
    content = [alert(error instanceof Error ? error.message : String(error))];
  }
  if (drawing !== drawings) return;
  // A time that is being typed must survive new events.
  if (moved || !byId("top").contains(document.activeElement)) {
    replace(byId("top"), header(status ?? { position: 0, rows: 0, priced: false, can_write: false, guarded: false }));
  }
  replace(page, content);
  document.title = `${page.querySelector("h1")?.textContent ?? "Error"} · Tidemark`;
  page.ariaBusy = "false";
}

function signIn() {
  drawnFrom = "";
  const token = el("input", { type: "password", autocomplete: "current-password", required: true });
  const verdict = el("div");
  const onsubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const { signed_in } = await request("session", { method: "POST", body: JSON.stringify({ token: token.value }) });
    if (signed_in) await draw(true);
    else verdict.replaceChildren(alert("That is not a token of this server."));
  };
  const form = el("form", { className: "row", onsubmit }, el("label", {}, "Token", token), el("button", {}, "Sign in"));
  replace(byId("top"), header());
  replace(byId("page"), [el("div", { className: "sign-in" }, card("Sign in", null, form, verdict))]);
  byId("page").ariaBusy = "false";
  token.focus();
}

/** Draws the page again when the log has grown. Polling holds no connection, so any number of tabs can do it. */
async function watch() {
  try {
    if (drawnFrom && !document.hidden && fingerprint(await fetchStatus()) !== drawnFrom) await draw(false);
  } catch (error) {
    if (error instanceof SignedOut) signIn(); // else the server is away, and the next poll tries again
  }
  setTimeout(watch, pollMillis);
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (link?.getAttribute("href")?.startsWith("./") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(link.href);
    scrollTo(0, 0);
  }
});
addEventListener("popstate", () => draw(true));
addEventListener("loaded", () => draw(false));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(false));

if ((await request("session")).signed_in) await draw(true);
else signIn();
setTimeout(watch, pollMillis);
