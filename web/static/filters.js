import { el } from "./dom.js";
import { change, literal, param } from "./view.js";

const typingPause = 250;

/**
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string>} choices By value; the first is the default.
 */
export function choice(label, name, choices) {
  const select = el("select", { id: `filter-${name}`, onchange: () => change({ [name]: select.value }) });
  select.append(...Object.entries(choices).map(([value, text]) => el("option", { value, selected: value === param(name) }, text)));
  return el("label", {}, label, select);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} placeholder
 */
function typed(label, name, placeholder) {
  let timer = 0;
  const input = el("input", { id: `filter-${name}`, type: "search", size: 16, placeholder, value: param(name) ?? "" });
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => change({ [name]: input.value.trim() }, "replaceState"), typingPause);
  };
  return el("label", {}, label, input);
}

/** The controls that pick pools. */
export function poolFilters() {
  const systems = { "": "All", batch: "Azure Batch", aml: "Azure ML", vertex: "Vertex AI", synapse: "Synapse", hpc: "HPC Pack" };
  return [typed("Pool", "q", "part of a name"), choice("System", "system", systems), typed("Account", "account", "name or scope")];
}

/** What those controls ask of the API. */
export function poolFilter() {
  const search = param("q");
  return { pool: search && `*${literal(search)}*`, system: param("system"), account: param("account") };
}
