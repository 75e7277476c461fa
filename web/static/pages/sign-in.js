import { request } from "../api.js";
import { el, muted } from "../dom.js";
import { field, form } from "../forms.js";
import { redraw } from "../view.js";

/** @param {Record<string, string>} values */
async function signIn({ token }) {
  const { signed_in } = await request("session", { method: "POST", body: JSON.stringify({ token }) });
  if (!signed_in) throw new Error("That is not a token of this server.");
  redraw();
}

/** @param {boolean} wasSignedIn */
export function signInPage(wasSignedIn) {
  const token = field({
    label: "Token",
    name: "token",
    type: "password",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
  });
  return [
    el(
      "section",
      { class: "card sign-in" },
      el("h1", {}, "Sign in"),
      muted(
        wasSignedIn
          ? "The session has ended. One lasts 12 hours, or until the server restarts."
          : "Give the read token or the write token.",
      ),
      form("Sign in", signIn, token, el("button", {}, "Sign in")),
    ),
  ];
}
