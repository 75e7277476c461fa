import { el } from "./dom.js";
import { field, options } from "./forms.js";
import { change, currentPage, literal, param } from "./view.js";

const typingPause = 250;

/**
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string>} choices By value; the first is the default.
 */
export function choice(label, name, choices) {
  /** @param {preact.TargetedEvent<HTMLSelectElement>} event */
  const onChange = (event) => change({ [name]: event.currentTarget.value });
  return el("label", {}, label, el("select", { name, onChange }, options(choices, param(name))));
}

/** @type {Record<string, number>} By parameter. */
const typingTimers = {};

/**
 * @param {string} label
 * @param {string} name
 */
function search(label, name) {
  const page = currentPage();
  /** @param {preact.TargetedEvent<HTMLInputElement>} event */
  const onInput = ({ currentTarget: input }) => {
    clearTimeout(typingTimers[name]);
    typingTimers[name] = setTimeout(() => currentPage() === page && change({ [name]: input.value.trim() }, "replaceState"), typingPause);
  };
  return field({ label, name, type: "search", size: 14, placeholder: "part of a name", value: param(name), onInput });
}

/** The controls that pick pools. */
export function poolFilters() {
  const systems = { "": "All", batch: "Azure Batch", aml: "Azure ML", vertex: "Vertex AI", synapse: "Synapse", hpc: "HPC Pack" };
  return [search("Pool", "q"), search("Account", "account"), choice("System", "system", systems)];
}

/** @param {string | undefined} part */
const containing = (part) => part && `*${literal(part)}*`;

/** What those controls ask of the API. An account with a slash is a whole scope, and one after an equals sign is exact. */
export function poolFilter() {
  const account = param("account");
  return { pool: containing(param("q")), system: param("system"), account: /^=|\//.test(account ?? "") ? account : containing(account) };
}

export const isSearching = () => Boolean(param("q") || param("account"));

/**
 * What an empty list says, in the words that were typed.
 * @param {string} otherwise
 */
export function nothingFound(otherwise) {
  const typed = [param("q") && `the pool “${param("q")}”`, param("account") && `the account “${param("account")}”`];
  return isSearching() ? `Nothing here matches ${typed.filter(Boolean).join(" and ")}.` : otherwise;
}
