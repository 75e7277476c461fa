import { param, queryOf } from "./view.js";

export class SignedOut extends Error {}

/**
 * @param {string} url
 * @param {RequestInit} [init]
 */
export async function request(url, init) {
  const reply = await fetch(url, init);
  if (reply.status === 401) throw new SignedOut();
  if (reply.headers.get("Content-Type")?.startsWith("application/problem+json")) throw new Error((await reply.json()).detail);
  return reply.status === 204 ? null : reply.json();
}

/**
 * @param {string} path
 * @param {Params} params
 */
export const apiURL = (path, params) => `api/v1/${path}${queryOf({ known_at: param("known_at"), ...params })}`;

/** @returns {Promise<Status>} */
export const fetchStatus = () => request(apiURL("status", {}));

/** Answers since the log last grew, so that sorting one table does not ask for all the others again. */
const answers = new Map();
const mostAnswers = 50;

export const forgetAnswers = () => answers.clear();

/**
 * @template {keyof Tables} Name
 * @param {Name} table
 * @param {Params} params
 * @returns {Promise<Page<Tables[Name]>>}
 */
export async function ask(table, params) {
  const url = apiURL(table, params);
  if (answers.size > mostAnswers) answers.clear();
  if (!answers.has(url)) answers.set(url, await request(url));
  return { ...answers.get(url), table, params };
}
