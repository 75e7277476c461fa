import { messageOf, Problem, post, SignedOut, Unreachable } from "../api.js";
import { alert, el, muted, notice, row } from "../dom.js";
import { counted, number } from "../format.js";
import { field, form, options } from "../forms.js";
import { redraw } from "../view.js";

/**
 * @typedef {object} Upload
 * @property {File} file
 * @property {Record<string, string>} settings
 * @property {Summary} [summary] What was stored, also if it then failed.
 * @property {string} [failure]
 */

/** @type {Upload[]} The files of the last drop. They outlast the page, so that one can be sent again after a sign-in. */
let uploads = [];
/** @type {string[]} The folders of the last drop. */
let folders = [];

/** How many rejections of one file the log lists. */
export const mostListed = 1000;

/** @type {Record<string, {label: string, hint?: string, choices?: Record<string, string>}>} By the API's parameter. */
const settingFields = {
  at: { label: "Time of the poll", hint: "a time, now, mtime or name" },
  account: { label: "Account", hint: "if records name none" },
  pool: { label: "Pool", hint: "if records name none" },
  timezone: { label: "Time zone", hint: "Europe/Berlin or +02:00" },
  date_order: { label: "Order of dates", choices: { "": "As the file shows", dmy: "Day first", mdy: "Month first" } },
};

/**
 * @param {string} name
 * @param {string} [value]
 */
function settingField(name, value) {
  const { label, hint, choices } = settingFields[name];
  if (choices) return el("label", {}, label, el("select", { name }, options(choices, value)));
  return field({ label, name, value, placeholder: hint, size: 24 });
}

/** The causes of rejections name the command's flags, for which the page has those fields. */
const flag = /--(at|account|pool|timezone|date-order)\b(?: dmy or --date-order mdy)?/g;

/** @param {string} flagName */
const settingOf = (flagName) => flagName.replace("-", "_");

/** @param {string} cause */
const withLabels = (cause) => cause.replace(flag, (_, name) => `“${settingFields[settingOf(name)].label}”`);

/** @param {Notice} remark */
export const placeOf = ({ source, line }) => (line ? `${source}:${line}` : source);

/** @param {unknown} error */
function explain(error) {
  if (error instanceof SignedOut) return "The session had ended, so nothing of it was stored.";
  if (error instanceof Unreachable) return "The connection broke, so it may be stored in part. Sending it again adds only what is missing.";
  return messageOf(error);
}

/** @param {Upload} upload */
async function send(upload) {
  const { file, settings } = upload;
  const at = settings.at === "mtime" ? new Date(file.lastModified).toISOString() : settings.at;
  upload.summary = undefined;
  upload.failure = undefined;
  redraw();
  try {
    upload.summary = await post("events", file, { ...settings, at, name: file.name });
  } catch (error) {
    upload.summary = error instanceof Problem ? error.stored : undefined;
    upload.failure = explain(error);
  }
  redraw();
}

/**
 * @param {File[]} files
 * @param {string[]} droppedFolders
 */
async function sendAll(files, droppedFolders = []) {
  const given = new FormData(/** @type {HTMLFormElement} */ (document.getElementById("upload-settings")));
  const settings = Object.fromEntries([...given].map(([name, value]) => [name, String(value).trim()]));
  uploads = files.map((file) => ({ file, settings }));
  folders = droppedFolders;
  redraw();
  for (const upload of uploads) await send(upload);
}

/**
 * The settings that an upload's rejections ask for, and those that it was sent with.
 * @param {Upload} upload
 */
function settingsInQuestion({ summary, settings }) {
  const asked = (summary?.rejections ?? []).flatMap(({ cause }) => [...cause.matchAll(flag)].map(([, name]) => settingOf(name)));
  return Object.keys(settingFields).filter((name) => asked.includes(name) || settings[name]);
}

/** @param {Upload} upload */
function retryForm(upload) {
  const names = settingsInQuestion(upload);
  const mayHelp = upload.failure || (upload.summary?.rejected && names.length > 0);
  /** @type {import("../forms.js").Submit} */
  const retry = (settings) => send(Object.assign(upload, { settings }));
  const fields = names.map((name) => settingField(name, upload.settings[name]));
  return Boolean(mayHelp) && form(`Load ${upload.file.name} again`, retry, ...fields, el("button", {}, "Try again"));
}

/**
 * @param {Summary} summary
 * @param {boolean} failed
 */
function describeSummary({ import: id, accepted, rejected, rejections = [], partial = [], warnings = [] }, failed) {
  const mostShown = 5;
  const spell = (/** @type {Notice} */ remark) => `${placeOf(remark)}: ${withLabels(remark.cause)}`;
  const isInPart = accepted > 0 && (failed || rejected > 0);
  return [
    [...partial, ...rejections.slice(0, mostShown)].map((remark) => alert(spell(remark))),
    warnings.map((remark) => notice(spell(remark))),
    rejected > mostShown &&
      muted(`Rejected records, below, lists ${rejected > mostListed ? `only the first ${number(mostListed)}` : "them all"}.`),
    isInPart &&
      muted(
        `It was stored in part: import ${id} has ${counted(accepted, "events")}.`,
        " Loading it again adds only the rest. To undo it, retract it.",
      ),
  ];
}

/** @param {Summary} summary */
const countsOf = ({ accepted, duplicates, skipped, rejected }) =>
  `${number(accepted)} accepted, ${counted(duplicates, "duplicates")}, ${number(skipped)} skipped, ${number(rejected)} rejected.`;

/** @param {Upload} upload */
function describe(upload) {
  const { file, summary, failure } = upload;
  if (!summary && !failure) return muted(`Loading ${file.name}…`);
  return el(
    "div",
    { class: "upload" },
    el("p", {}, el("strong", {}, file.name), summary && `: ${countsOf(summary)}`),
    failure && alert(failure),
    summary && describeSummary(summary, failure !== undefined),
    retryForm(upload),
  );
}

/** @param {preact.TargetedDragEvent<HTMLElement>} event */
function onDrag(event) {
  event.preventDefault();
  event.currentTarget.classList.toggle("over", event.type === "dragover");
  if (event.type !== "drop") return;
  const items = [...(event.dataTransfer?.items ?? [])];
  const isFolder = (/** @type {DataTransferItem} */ item) => item.webkitGetAsEntry()?.isDirectory;
  const files = items.filter((item) => !isFolder(item)).flatMap((item) => item.getAsFile() ?? []);
  const folderNames = items.filter(isFolder).map((item) => item.webkitGetAsEntry()?.name ?? "");
  sendAll(files, folderNames);
}

/** @param {preact.TargetedEvent<HTMLInputElement>} event */
function onPick({ currentTarget: picker }) {
  sendAll([...(picker.files ?? [])]);
  picker.value = "";
}

export function uploader() {
  const picker = el("input", { type: "file", multiple: true, "aria-label": "Files to load", onChange: onPick });
  const settings = el("form", { id: "upload-settings" }, row(...Object.keys(settingFields).map((name) => settingField(name))));
  return [
    el(
      "div",
      { class: "drop", onDragOver: onDrag, onDragLeave: onDrag, onDrop: onDrag },
      el("p", {}, "Drop logs, exports or polls here."),
      picker,
    ),
    el("details", {}, el("summary", {}, "Supply what the files leave out"), settings),
    el(
      "div",
      { role: "status" },
      folders.map((name) => alert(`${name} is a folder, and was not loaded. Drop the files in it, or run tidemark ingest on it.`)),
      uploads.map(describe),
    ),
  ];
}
