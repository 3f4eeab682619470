// The sessions and the inbox, kept up to date by the daemon's stream.

import { follow, pause, Refusal, request } from "./api.js";

/** @import { Host, InboxItem, Session, Update } from "./types.js" */

/** The daemon gives a sign of life every 15 s. */
const LONGEST_SILENCE = 40_000;
const BETWEEN_TRIES = 1000;
const POLL_INTERVAL = 3000;

export const store = {
  /** @type {Map<string, Session>} */
  sessions: new Map(),
  /** @type {InboxItem[]} */
  inbox: [],
  /** @type {Host[]} */
  hosts: [],
  isLoaded: false,
  /** @type {{ since: number, why: string } | null} */
  outage: null,
  /** The daemon's clock less ours. */
  skew: 0,
};

/** @type {Set<(update: Update | null) => void>} */
const listeners = new Set();
/** @type {number | null} */
let seq = null;

/**
 * Calls `listener` now and at each change. It gets no update at first, or when only the connection has changed.
 * @param {AbortSignal | null} signal
 * @param {(update: Update | null) => void} listener
 */
export function watch(signal, listener) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  listener(null);
}

/**
 * Reads a route now, and again after each update that `matters`, one request at a time.
 * @param {AbortSignal} signal
 * @param {() => string} path
 * @param {(result: any) => void} show
 * @param {{ matters?: (update: Update) => boolean, gap?: number }} [options]
 * @returns {() => void} reads it again
 */
export function keepReading(signal, path, show, { matters = () => true, gap = 100 } = {}) {
  let isDue = false;
  let isBusy = false;
  async function read() {
    isDue = true;
    if (isBusy) return;
    isBusy = true;
    while (isDue && !signal.aborted) {
      isDue = false;
      await request("GET", path(), { signal }).then(show, retryIfLost);
      await pause(gap);
    }
    isBusy = false;
  }
  /** @param {Refusal} refusal */
  async function retryIfLost({ status }) {
    // The banner tells of an outage, and its end brings an update.
    if (status !== 0 || store.outage) return;
    isDue = true;
    await pause(BETWEEN_TRIES);
  }
  watch(signal, (update) => void ((!update || update.whole || matters(update)) && read()));
  return read;
}

/** @param {string} name */
export function sessionNamed(name) {
  return [...store.sessions.values()].find((session) => session.name === name);
}

/**
 * Whether more than its state can be had: the hub carries no more, and a host that is away nothing.
 * @param {Session} session
 */
export function isReachable({ via, stale }) {
  return via === "local" || (via === "ssh" && !stale);
}

export function now() {
  return Date.now() + store.skew;
}

export function connect() {
  const source = new AbortController();
  let silence = setTimeout(lose, LONGEST_SILENCE);
  function close() {
    source.abort();
    clearTimeout(silence);
    removeEventListener("offline", lose);
    document.removeEventListener("visibilitychange", restIfHidden);
  }
  // A browser has six connections for all its tabs, so a hidden one only glances, to keep its title right.
  function restIfHidden() {
    if (!document.hidden) return;
    close();
    const wake = () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", wake);
      connect();
    };
    const timer = setTimeout(wake, POLL_INTERVAL);
    document.addEventListener("visibilitychange", wake);
  }
  async function lose() {
    if (source.signal.aborted) return;
    close();
    noteOutage(store.outage?.why ?? "trying to reconnect");
    const slow = AbortSignal.timeout(5 * BETWEEN_TRIES);
    const failure = await request("GET", "/daemon", { signal: slow }).then(
      () => null,
      (refusal) => refusal,
    );
    if (failure instanceof Refusal) noteOutage(failure.message);
    setTimeout(connect, BETWEEN_TRIES);
  }
  addEventListener("offline", lose);
  document.addEventListener("visibilitychange", restIfHidden);
  follow(`/stream${seq === null ? "" : `?after=${seq}`}`, source.signal, (update) => {
    clearTimeout(silence);
    silence = setTimeout(lose, LONGEST_SILENCE);
    // A fault in drawing a page is no loss of the connection.
    try {
      applyUpdate(update);
    } catch (fault) {
      reportError(fault);
    }
    restIfHidden();
  }).then(lose, lose);
}

/** @param {string} why */
function noteOutage(why) {
  if (store.outage?.why === why) return;
  store.outage = { since: store.outage?.since ?? now(), why };
  listeners.forEach((listener) => listener(null));
}

/** @param {Update} update */
function applyUpdate(update) {
  if (update.whole) store.sessions.clear();
  update.removed.forEach((id) => store.sessions.delete(id));
  update.sessions.forEach((session) => store.sessions.set(session.id, session));
  store.inbox = update.inbox ?? store.inbox;
  store.hosts = update.hosts ?? store.hosts;
  store.skew = Date.parse(update.at) - Date.now();
  store.isLoaded = true;
  store.outage = null;
  seq = update.seq;
  listeners.forEach((listener) => listener(update));
}
