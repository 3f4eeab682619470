// Requests. A read is repeated until it is answered, and an act happens at most once.

import { draft } from "./drafts.js";
import { isOpen, link, openChannel, watchLink } from "./link.js";

/** An act must not happen long after it was meant. Later, the page only asks what became of it. */
export const MEANT_FOR = 20_000;
const LARGEST_BODY = 5 << 20;
const NOT_SENT = "there was no connection, so nothing was done";
const UNKNOWN = "the dashboard's server restarted before it answered, so this may or may not have been done";

/** @typedef {{ method: string, path: string, body?: unknown, host?: string }} Request */
/** @typedef {{ status: number, body: string, is_unsent: boolean }} Answer */

export class Refusal extends Error {
  /**
   * @param {number} status 0 if no answer came
   * @param {string} sentence
   * @param {string} [code] the API's
   */
  constructor(status, sentence, code = "") {
    super(sentence);
    this.status = status;
    this.code = code;
  }

  /** Whether the act may have been carried out all the same. */
  get isUncertain() {
    return this.code === "cut" || (this.status >= 500 && this.code !== "unreachable");
  }
}

/** @type {Map<string, Promise<any>>} */
const underWay = new Map();

/**
 * @param {string} method
 * @param {string} path under /api/v1, unless it starts with /page/
 * @param {object} [options]
 * @param {unknown} [options.body]
 * @param {string} [options.host]
 * @param {AbortSignal} [options.signal] ends a request that is safe to repeat
 * @param {boolean} [options.isRepeatable]
 * @param {number} [options.meantAt] when the person asked for an act, if that wasn't just now
 * @param {string} [options.slot] a name for an act, by which `pendingAct` finds it again. A slot has one at a time.
 * @returns {Promise<any>}
 */
export async function request(
  method,
  path,
  { body, host, signal, slot, meantAt = Date.now(), isRepeatable = method === "GET" } = {},
) {
  const whole = { method, path: path.startsWith("/page/") ? path : `/api/v1${path}`, body, host };
  if (new Blob([JSON.stringify(whole)]).size > LARGEST_BODY) {
    throw new Refusal(413, "that is over the limit of 5 MiB", "invalid");
  }
  if (isRepeatable) return read(whole, signal);
  if (slot === undefined) return act(whole, meantAt + MEANT_FOR, () => {});
  return pendingAct(slot) ?? inSlot(slot, act(whole, meantAt + MEANT_FOR, draft(`act/${slot}`).set));
}

/**
 * The act in that slot which hasn't been answered yet, even if it began before a reload.
 * @param {string} slot
 */
export function pendingAct(slot) {
  const earlier = draft(`act/${slot}`).get();
  return underWay.get(slot) ?? (earlier ? inSlot(slot, settle(earlier, null, 0)) : null);
}

export function randomKey() {
  const digits = Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16));
  return digits.map((it) => it.padStart(2, "0")).join("");
}

/** @param {number} millis */
export function pause(millis) {
  return new Promise((resolve) => setTimeout(resolve, millis));
}

/**
 * @param {string} slot
 * @param {Promise<any>} work
 */
function inSlot(slot, work) {
  const settled = work.finally(() => (underWay.delete(slot), draft(`act/${slot}`).clear()));
  underWay.set(slot, settled);
  return settled;
}

/**
 * @param {Request} request
 * @param {AbortSignal} [signal]
 */
async function read(request, signal) {
  for (;;) {
    await opened(signal);
    const answer = await exchange({ topic: "request", request }, signal);
    if (answer) return unpack(answer);
  }
}

/**
 * @param {Request} request
 * @param {number} deadline
 * @param {(sent: { key: string, memory: string }) => void} remember
 */
async function act(request, deadline, remember) {
  await opened(AbortSignal.timeout(Math.max(0, deadline - Date.now()))).catch(() => {});
  // By the clock too, since a phone that sleeps stops its timers.
  if (!isOpen() || Date.now() > deadline) throw new Refusal(0, NOT_SENT, "unreachable");
  const sent = { key: randomKey(), memory: link.memory };
  remember(sent);
  return settle(sent, request, deadline);
}

/**
 * @param {{ key: string, memory: string }} sent
 * @param {Request | null} request
 * @param {number} deadline
 */
async function settle({ key, memory }, request, deadline) {
  for (;;) {
    await opened();
    if (link.memory !== memory) throw new Refusal(0, UNKNOWN, "cut");
    const answer = await exchange({ topic: "act", key, request: Date.now() < deadline ? request : null });
    if (answer) return unpack(answer);
  }
}

/**
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
function opened(signal) {
  const done = new AbortController();
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => (done.abort(), reject(signal.reason)), { signal: done.signal });
    watchLink(done.signal, () => isOpen() && (done.abort(), resolve()));
  });
}

/**
 * @param {object} topic
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer | null>} null if the link was lost first
 */
function exchange(topic, signal) {
  const done = new AbortController();
  return new Promise((resolve, reject) => {
    const channel = openChannel(topic, {
      onNews: resolve,
      onEnd: (why) => (done.abort(), why === null ? resolve(null) : reject(new Refusal(0, why, "cut"))),
    });
    signal?.addEventListener("abort", () => (channel.close(), reject(signal.reason)), {
      signal: done.signal,
    });
  });
}

/** @param {Answer} answer */
function unpack({ status, body, is_unsent }) {
  const isJson = /^(?:[[{"]|null$|true$|false$)/.test(body);
  const result = isJson ? JSON.parse(body) : null;
  if (status >= 300)
    throw new Refusal(status, result?.error ?? body, is_unsent ? "unreachable" : result?.code);
  return result;
}
