// Requests, and telling the person how they went.

import { find, make, withCode } from "./dom.js";
import { authorization } from "./token.js";

const TOAST_LASTS = 8000;
/** An act that is stuck in the browser's queue must not happen long after it was meant. */
const LONGEST_ACT = 60_000;

export class Refusal extends Error {
  /**
   * @param {number} status 0 if no whole answer came
   * @param {string} sentence
   */
  constructor(status, sentence) {
    super(sentence);
    this.status = status;
  }
}

/**
 * @param {string} method
 * @param {string} path under /api/v1
 * @param {{ body?: unknown, signal?: AbortSignal }} [options]
 * @returns {Promise<any>}
 */
export async function request(method, path, { body, signal } = {}) {
  const headers = { "content-type": "application/json", ...authorization() };
  const response = await fetch(`/api/v1${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
    signal: signal ?? AbortSignal.timeout(LONGEST_ACT),
  }).catch(() => {
    throw new Refusal(0, "the dashboard's server doesn't answer");
  });
  const result = await response.json().catch(() => {
    throw response.ok
      ? new Refusal(0, "the answer broke off")
      : new Refusal(response.status, `the answer was unreadable (${response.status})`);
  });
  if (!response.ok) throw new Refusal(response.status, result.error);
  return result;
}

/**
 * Reads server-sent events until they end or fail. An EventSource can't send the token.
 * @param {string} path under /api/v1
 * @param {AbortSignal} signal
 * @param {(data: any) => void} take
 */
export async function follow(path, signal, take) {
  const response = await fetch(`/api/v1${path}`, { headers: authorization(), signal });
  if (!response.ok || !response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("data:") && !signal.aborted) take(JSON.parse(line.slice("data:".length)));
    }
  }
}

/**
 * A button that is busy while its work lasts, and says why if that fails.
 * @param {string} label
 * @param {() => Promise<unknown> | false} work
 * @param {string} [look]
 */
export function action(label, work, look = "") {
  const button = make("button", { type: "button", class: look, "data-place": label }, label);
  button.addEventListener("click", async () => {
    if (button.ariaBusy === "true" || button.ariaDisabled === "true") return;
    button.ariaBusy = "true";
    await attempt(work);
    button.ariaBusy = "false";
  });
  return button;
}

/** @param {() => unknown} work */
export async function attempt(work) {
  try {
    await work();
  } catch (failure) {
    toast(withCode(failure instanceof Error ? failure.message : String(failure)));
  }
}

/**
 * @param {string | (string | Node)[]} words
 * @param {string} [look]
 */
export function toast(words, look = "") {
  const element = make("p", `toast ${look}`, words);
  find("#toasts")?.append(element);
  setTimeout(() => element.remove(), TOAST_LASTS);
}

/** @param {number} millis */
export function pause(millis) {
  return new Promise((resolve) => setTimeout(resolve, millis));
}
