import { shortAccount } from "./accounts.js";
import { apiURL } from "./api.js";
import { action, el, muted, row } from "./dom.js";
import { number } from "./format.js";
import { change, linkToSubject, param } from "./view.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row, rows: Row[]) => Child} cell
 * @property {string} [sort] The API's column, with a minus if the greatest should come first.
 * @property {string} [style] Any of number, name, prose, wrap, message and wide. On a narrow screen a wide column is left out,
 * and a message has a line of its own.
 */

const pageRows = 50;

/**
 * The parameters of a list that is sorted and lengthened through the URL.
 * @param {string} name
 * @param {string} sort
 * @param {number} rows
 */
export function listing(name, sort, rows = pageRows) {
  return { sort: param(`${name}_sort`) ?? sort, limit: param(`${name}_rows`) ?? rows };
}

/**
 * @template Row
 * @param {Page<Row>} page
 * @param {number} count
 * @returns {Page<Row>}
 */
export const firstRows = (page, count) => (count < page.rows.length ? { ...page, rows: page.rows.slice(0, count), next: "more" } : page);

/**
 * A page of rows that the script has itself. It is lengthened like any other.
 * @template Row
 * @param {string} name
 * @param {Row[]} rows
 */
export const pageOf = (name, rows) =>
  firstRows({ rows, total: rows.length, next: null, table: name, params: {} }, Number(param(`${name}_rows`)) || 20);

/** @param {{table: string, params: Params}} page */
export function downloads({ table, params }) {
  const link = (/** @type {string} */ name) => {
    const href = apiURL(table, { ...params, limit: null, format: name.toLowerCase() });
    return el("a", { href, download: "", "aria-label": `Download ${table} as ${name}` }, name);
  };
  return el("span", { class: "push group muted" }, link("CSV"), "·", link("Arrow"), "·", link("Parquet"));
}

/**
 * @template Row
 * @param {Page<Row>} page
 * @param {Column<Row>} column
 */
function heading({ table, params }, { title, sort, style }) {
  if (!sort) return el("th", { scope: "col", class: style }, title);
  const name = sort.replace("-", "");
  /** @type {Record<string, "ascending" | "descending" | undefined>} */
  const orders = { [name]: "ascending", [`-${name}`]: "descending" };
  const order = orders[String(params.sort)];
  const reversed = order === "ascending" ? `-${name}` : name;
  const resort = () => change({ [`${table}_sort`]: order ? reversed : sort }, "replaceState");
  return el("th", { scope: "col", class: style, "aria-sort": order }, action(title, resort));
}

/** The API's notes on a filter that matches nothing quote its glob. The page says that in the words that were typed. */
const quotesFilter = /^no (pool|account) matches/;

/**
 * The notes of an answer, as sentences. One pool's page does not repeat that pool's name before each.
 * @param {{notes?: string[]}} page
 */
export function notesOf({ notes = [] }) {
  const ownName = `${param("pool")}: `;
  return notes
    .filter((note) => !quotesFilter.test(note))
    .map((note) => (note.startsWith(ownName) ? note.slice(ownName.length) : note))
    .map((note) => muted(`${note[0].toUpperCase()}${note.slice(1)}.`));
}

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} empty What to say if there is no row.
 * @property {(row: Row) => unknown[]} [key] What tells a row from the others, so that it keeps the focus when they move.
 * @property {(row: Row) => void} [open] Shows a row's events.
 */

/**
 * @template Row
 * @param {Page<Row>} page
 * @param {(Column<Row> | false | undefined)[]} wanted
 * @param {TableOptions<Row>} options
 */
export function table(page, wanted, { empty, key, open }) {
  const notes = notesOf(page);
  if (page.rows.length === 0) return el("div", {}, muted(empty), ...notes);
  const columns = wanted.filter((column) => !!column);
  if (open) columns.push({ title: "Evidence", cell: (item) => action("Events", () => open(item)) });
  const lines = page.rows.map((item) => {
    const onClick = (/** @type {Event} */ { target }) => target instanceof Element && !target.closest("a, button") && open?.(item);
    const cells = columns.map((column) => el("td", { class: column.style }, column.cell(item, page.rows)));
    return el("tr", { key: key && JSON.stringify(key(item)), class: open && "opens", onClick }, ...cells);
  });
  const headings = el("tr", {}, ...columns.map((column) => heading(page, column)));
  const more = () => change({ [`${page.table}_rows`]: page.rows.length + 2 * pageRows }, "replaceState");
  return el(
    "div",
    {},
    el("div", { class: "scroll", tabIndex: 0 }, el("table", {}, el("thead", {}, headings), el("tbody", {}, lines))),
    page.next && row(muted(`${number(page.rows.length)} of ${number(page.total)}`), el("button", { onClick: more }, "Show more")),
    ...notes,
  );
}

/**
 * @param {Subject} subject
 * @param {Subject[]} others
 */
export function nameOf({ system, account, pool }, others = []) {
  return pool ?? `all of ${account ? shortAccount(account, others) : (system ?? "the unnamed account")}`;
}

/** @param {Subject} subject */
export const subjectKey = ({ system, account, pool }) => [system, account, pool];

/**
 * A pool whose name another has too gets its account below it, which shows where no column has that.
 * @param {(subject: Subject) => string} link
 * @returns {Column<Subject>}
 */
export const poolColumn = (link) => ({
  title: "Pool",
  sort: "pool",
  style: "name",
  cell: (subject, rows) => {
    const hasNamesake = subject.pool && rows.some(({ pool, account }) => pool === subject.pool && account !== subject.account);
    const account = hasNamesake && el("small", { class: "namesake" }, shortAccount(subject.account, rows));
    return [el("a", { href: link(subject) }, nameOf(subject, rows)), account];
  },
});

/** @type {Column<Subject>[]} */
export const poolColumns = [
  poolColumn(linkToSubject),
  {
    title: "Account",
    sort: "account",
    style: "wide account",
    cell: ({ system, account }, rows) =>
      el("span", { title: account ?? "" }, account ? `${system} · ${shortAccount(account, rows)}` : system),
  },
];
