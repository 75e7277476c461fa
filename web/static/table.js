import { apiURL } from "./api.js";
import { el, muted, row } from "./dom.js";
import { number, shortAccount } from "./format.js";
import { change, linkToSubject, param } from "./view.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import("./dom.js").Child} cell
 * @property {string} [sort] The API's column, with a minus if the greatest should come first.
 * @property {"number" | "wrap" | "wide"} [style] A wide column is left out on a narrow screen.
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
 */
export function downloads({ table, params }) {
  const link = (/** @type {string} */ name) =>
    el(
      "a",
      { href: apiURL(table, { ...params, limit: null, format: name.toLowerCase() }), download: "", ariaLabel: `Download ${table} as ${name}` },
      name,
    );
  return el("span", { className: "push group muted" }, link("CSV"), "·", link("Arrow"), "·", link("Parquet"));
}

/**
 * @template Row
 * @param {Page<Row>} page
 * @param {Column<Row>} column
 */
function heading({ table, params }, { title, sort, style }) {
  const cell = el("th", { scope: "col", className: style ?? "" }, sort ? null : title);
  if (sort) {
    const name = sort.replace("-", "");
    if (params.sort === name || params.sort === `-${name}`) cell.ariaSort = params.sort === name ? "ascending" : "descending";
    const reversed = params.sort === name ? `-${name}` : name;
    const onclick = () => change({ [`${table}_sort`]: cell.ariaSort ? reversed : sort }, "replaceState");
    cell.append(el("button", { className: "plain", id: `sort-${table}-${name}`, onclick }, title));
  }
  return cell;
}

/**
 * @template Row
 * @param {Page<Row>} page
 * @param {(Column<Row> | false | undefined)[]} wanted
 * @param {{empty: string, open?: (row: Row) => void}} options With open, a click or Enter on a row opens it.
 */
export function table(page, wanted, { empty, open }) {
  const notes = (page.notes ?? []).map((note) => muted(`${note[0].toUpperCase()}${note.slice(1)}.`));
  if (page.rows.length === 0) return el("div", {}, muted(empty), ...notes);
  const columns = wanted.filter((column) => !!column);
  const lines = page.rows.map((item) => {
    const line = el("tr", {}, ...columns.map((column) => el("td", { className: column.style ?? "" }, column.cell(item))));
    if (open) {
      line.className = "opens";
      line.onclick = (event) => event.target instanceof HTMLAnchorElement || open(item);
      line.append(el("td", {}, el("button", { className: "plain" }, "Events")));
    }
    return line;
  });
  const headings = el("tr", {}, ...columns.map((column) => heading(page, column)), open && el("th", { scope: "col" }, "Evidence"));
  const more = () => change({ [`${page.table}_rows`]: page.rows.length + 2 * pageRows }, "replaceState");
  return el(
    "div",
    {},
    el("div", { className: "scroll" }, el("table", {}, el("thead", {}, headings), el("tbody", {}, ...lines))),
    page.next &&
      row(muted(`${number(page.rows.length)} of ${number(page.total)}`), el("button", { id: `more-${page.table}`, onclick: more }, "Show more")),
    ...notes,
  );
}

/** @param {Subject} subject */
export function nameOf({ system, account, pool }) {
  return pool ?? `all of ${account ? shortAccount(account) : (system ?? "the unnamed account")}`;
}

/** @type {Column<Subject>[]} */
export const poolColumns = [
  { title: "Pool", sort: "pool", cell: (subject) => el("a", { href: linkToSubject(subject) }, nameOf(subject)) },
  {
    title: "Account",
    sort: "account",
    style: "wide",
    cell: ({ system, account }) => el("span", { title: account ?? "" }, account ? `${system} · ${shortAccount(account)}` : system),
  },
];
