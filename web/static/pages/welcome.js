import { card, el, muted } from "../dom.js";
import { linkTo, param } from "../view.js";

/** @param {Status} status */
export function welcomePage(status) {
  if (param("known_at")) return [el("h1", {}, "Nothing yet"), muted("The store held no events then.")];
  const events = new URL("api/v1/events", location.href);
  return [
    el("h1", {}, "The store is empty"),
    card(
      "Get data in",
      null,
      el(
        "p",
        {},
        "Tidemark reads the logs and replies of Azure Batch, Azure ML, Vertex AI, Synapse and HPC Pack as they come.",
        " Load a folder of them:",
      ),
      el("pre", {}, "tidemark ingest insights-logs-servicelog/"),
      el("p", {}, "Or poll a subscription from now on:"),
      el("pre", {}, "tidemark serve --azure-subscription ID"),
      el("p", {}, "Or send a poll:"),
      el("pre", {}, `az batch pool list | curl --data-binary @- ${events}`),
      status.can_write && el("p", {}, "Or ", el("a", { href: linkTo("imports") }, "drop files on the Imports page"), "."),
      muted("To look around first, run tidemark demo."),
    ),
  ];
}
