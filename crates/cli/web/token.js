// This browser's own credential, which is kept in the origin's storage. A cookie would go to every port of the host.

import { isApp } from "./install.js";

const KEY = "dogwatch-token";
/** The credential of a sign-in that has had no answer yet. */
const PROPOSED = "dogwatch-signing-in";
/** What signing out leaves in the storage. */
const HARMLESS = ["theme"];
const LONGEST_WAIT = 10_000;
const TRIES = 3;
const BETWEEN_TRIES = 500;
const NO_ANSWER = "the dashboard's server doesn't answer";

/** @type {Map<string, string>} For a browser that stores nothing. */
const unsaved = new Map();
let linkProblem = "";

export function token() {
  return stored(KEY);
}

export function authorization() {
  return { authorization: `Bearer ${token()}` };
}

/** Why the link in the address didn't work, if it didn't. */
export function whyLinkFailed() {
  return linkProblem;
}

/** Takes a link's code or the token out of the address. A wrong one doesn't sign the browser out. */
export async function signIn() {
  const code = codeIn(location.search);
  // With neither, the server may still know the browser: by a sign-in whose answer was lost, or by 0.2.0's cookie.
  if (code === null && token()) return;
  const problem = await exchange(code);
  if (code === null) return;
  linkProblem = problem;
  // Until the server has answered, a reload must try it again.
  if (problem !== NO_ANSWER) history.replaceState(null, "", `/${location.hash}`);
}

/**
 * @param {string} text a whole link, or its code
 * @returns {Promise<string>} why it didn't work, or nothing
 */
export function signInWith(text) {
  return exchange(codeIn(text) ?? text.trim());
}

/** @returns {Promise<boolean | null>} null if the server can't be reached */
export async function isSignedIn() {
  const status = (await ask("POST"))?.status;
  return status === 200 || (status === 401 ? false : null);
}

/** Revokes this browser's credential, and forgets what was typed in it. */
export async function signOut() {
  const answer = await ask("DELETE");
  if (answer?.status !== 200 && answer?.status !== 401) {
    throw new Error(`this device may still be signed in: ${answer?.body.error ?? NO_ANSWER}`);
  }
  for (const key of Object.keys(localStorage)) if (!HARMLESS.includes(key)) localStorage.removeItem(key);
  sessionStorage.clear();
  location.reload();
}

/** @param {string} text */
function codeIn(text) {
  return /[?&](?:code|token)=([\w-]*)/.exec(text)?.[1] ?? null;
}

/**
 * The new credential is made and kept here first, so asking again after a lost answer adds no second device.
 * @param {string | null} code
 * @returns {Promise<string>} why it didn't work, or nothing
 */
async function exchange(code) {
  const credential = stored(PROPOSED) || randomSecret();
  store(PROPOSED, credential);
  for (let tries = 1; ; tries++) {
    const answer = await ask("POST", { code, credential, app: isApp() });
    if (answer?.status === 200) {
      if (answer.body.use_new_credential) store(KEY, credential);
      store(PROPOSED, "");
      return "";
    }
    if (answer) return answer.body.error;
    if (tries === TRIES) return NO_ANSWER;
    await new Promise((resolve) => setTimeout(resolve, BETWEEN_TRIES));
  }
}

/**
 * @param {string} method
 * @param {object} [body]
 * @returns {Promise<{ status: number, body: any } | null>} null without a whole answer of dogwatch's own
 */
async function ask(method, body) {
  const signal = AbortSignal.timeout(LONGEST_WAIT);
  try {
    const options = { method, headers: authorization(), body: JSON.stringify(body), signal };
    const response = await fetch("/sign-in", options);
    const answer = { status: response.status, body: await response.json() };
    return response.ok || typeof answer.body.error === "string" ? answer : null;
  } catch {
    return null;
  }
}

function randomSecret() {
  const bytes = crypto.getRandomValues(new Uint8Array(32));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {string} key */
function stored(key) {
  try {
    return unsaved.get(key) ?? localStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} key
 * @param {string} value
 */
function store(key, value) {
  try {
    if (value) localStorage.setItem(key, value);
    else localStorage.removeItem(key);
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}
