// The sessions, the jobs and the inbox, kept up to date by the daemon's stream.

import { pause, request } from "./api.js";
import { fill, make, names, withCode } from "./dom.js";
import { link, subscribe, watchLink } from "./link.js";

/** @import { Refusal } from "./api.js" */
/** @import { Batch, Host, InboxItem, Job, Session, Update } from "./types.js" */

const BETWEEN_TRIES = 1000;
const AFTER_A_FAILURE = 3000;

export const store = {
  /** @type {Map<string, Session>} By id. */
  sessions: new Map(),
  /** @type {Map<string, Job>} By name. */
  jobs: new Map(),
  /** @type {Batch[]} The open ones. */
  batches: [],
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

/**
 * Calls `listener` now and at each change. It gets no update at first, or when only the connection has changed.
 * @param {AbortSignal | null} signal
 * @param {(update: Update | null) => void} listener
 */
export function watch(signal, listener) {
  if (signal?.aborted) return;
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  listener(null);
}

/**
 * Reads a route now, and again after each update that `matters`, one request at a time.
 * @param {AbortSignal} signal
 * @param {() => string} path
 * @param {(result: any) => void} show
 * @param {{ matters?: (update: Update) => boolean, gap?: number, refused?: (refusal: Refusal) => void }} [options]
 * @returns {() => void} reads it again
 */
export function keepReading(
  signal,
  path,
  show,
  { matters = () => true, gap = 100, refused = () => {} } = {},
) {
  let isDue = false;
  let isBusy = false;
  async function read() {
    isDue = true;
    if (isBusy) return;
    isBusy = true;
    while (isDue && !signal.aborted) {
      isDue = false;
      await request("GET", path(), { signal })
        .then(show, (refusal) => signal.aborted || refuse(refusal))
        .catch(reportError);
      await pause(gap);
    }
    isBusy = false;
  }
  /** @param {Refusal} refusal */
  function refuse(refusal) {
    refused(refusal);
    if (refusal.status >= 500) setTimeout(() => store.outage || read(), AFTER_A_FAILURE);
  }
  // The end of an outage brings a whole update.
  watch(signal, (update) => void (update && (update.whole || matters(update)) && read()));
  void read();
  return read;
}

/**
 * For `keepReading`. The banner tells of an outage, and what was read before it stays on view.
 * @param {Element} element
 * @returns {(refusal: Refusal) => void}
 */
export function tellIn(element) {
  const tag = element.matches("ol, ul") ? "li" : "p";
  return ({ message }) => void (store.outage || fill(element, make(tag, "problem", withCode(message))));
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

export function followDaemon() {
  const updates = subscribe(
    null,
    () => ({ topic: "updates" }),
    applyUpdate,
    (why) => why !== null && (noteOutage(why, now()), setTimeout(() => updates.reopen(), BETWEEN_TRIES)),
  );
  watchLink(null, () => {
    if (link.state !== "down" || !link.hasFailed) return;
    noteOutage("the dashboard's server doesn't answer", link.heardAt + store.skew);
  });
}

/**
 * @param {string} why
 * @param {number} since
 */
function noteOutage(why, since) {
  if (store.outage?.why === why) return;
  store.outage = { since: store.outage?.since ?? since, why };
  listeners.forEach((listener) => listener(null));
}

/** @param {Update} update */
function applyUpdate(update) {
  if (update.whole) [store.sessions, store.jobs].forEach((all) => all.clear());
  update.removed.forEach((id) => store.sessions.delete(id));
  update.sessions.forEach((session) => store.sessions.set(session.id, session));
  update.removed_jobs.forEach((name) => store.jobs.delete(name));
  update.jobs.forEach((job) => store.jobs.set(job.name, job));
  [...update.sessions, ...update.jobs].forEach(({ name }) => names.add(name));
  store.batches = update.batches ?? store.batches;
  store.inbox = update.inbox ?? store.inbox;
  store.hosts = update.hosts ?? store.hosts;
  store.skew = Date.parse(update.at) - Date.now();
  store.isLoaded = true;
  store.outage = null;
  listeners.forEach((listener) => listener(update));
}
