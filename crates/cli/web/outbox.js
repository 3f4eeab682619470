// Messages between Send and the daemon's receipt. Each keeps one key, however often it is tried.

import { pendingAct, randomKey, Refusal, request } from "./api.js";
import { toast } from "./controls.js";
import { withCode } from "./dom.js";
import { draft, draftsUnder, watchDrafts } from "./drafts.js";

/** @import { Attachment, Message } from "./types.js" */

/**
 * @typedef {object} Outgoing
 * @property {string} session its id
 * @property {string} key
 * @property {string} text
 * @property {Attachment[]} attachments
 * @property {number} at
 * @property {string | null} failure null while it is being sent
 * @property {boolean} mayHaveArrived
 */

/** @type {Set<(session: string, receipt: Message | null) => void>} */
const listeners = new Set();
/** @type {Map<string, Promise<void>>} For each session, so that its messages keep their order. */
const queues = new Map();
/** @type {Set<string>} The keys that this tab is sending. */
const ours = new Set();

/**
 * @param {string} session
 * @returns {Outgoing[]}
 */
export function outgoing(session) {
  const all = draftsUnder(`outbox/${session}/`).map((it) => it.get());
  return all.filter(Boolean).sort((a, b) => a.at - b.at);
}

/**
 * Calls `listener` at each change, with the daemon's message if one has just arrived there.
 * @param {AbortSignal} signal
 * @param {string} session
 * @param {(receipt: Message | null) => void} listener
 */
export function watchOutbox(signal, session, listener) {
  /** @type {(changed: string, receipt: Message | null) => void} */
  const filtered = (changed, receipt) => void (changed === session && listener(receipt));
  listeners.add(filtered);
  signal.addEventListener("abort", () => listeners.delete(filtered));
  watchDrafts(signal, `outbox/${session}/`, () => listener(null));
  for (const left of outgoing(session).filter((it) => it.failure === null && !ours.has(it.key))) {
    const interrupted = new Refusal(0, "the page was closed before it was sent", "unreachable");
    track(left, () => pendingAct(`send/${left.key}`) ?? Promise.reject(interrupted));
  }
}

/**
 * Words that are already on their way are the same message.
 * @param {string} session
 * @param {string} text
 * @param {Attachment[]} attachments
 */
export function send(session, text, attachments) {
  /** @param {{ text: string, attachments: Attachment[] }} it */
  const gist = (it) => JSON.stringify([it.text.trim().split(/\s+/), it.attachments.map(({ id }) => id)]);
  const same = outgoing(session).find((it) => gist(it) === gist({ text, attachments }));
  const fresh = {
    session,
    key: randomKey(),
    text,
    attachments,
    at: Date.now(),
    failure: null,
    mayHaveArrived: false,
  };
  sendAgain(same ?? fresh);
}

/** @param {Outgoing} message */
export function sendAgain(message) {
  const { session, key, text } = message;
  if (ours.has(key)) return;
  const attachments = message.attachments.length ? message.attachments.map(({ id }) => id) : undefined;
  const options = { body: { text, key, attachments }, slot: `send/${key}` };
  save({ ...message, failure: null });
  track(message, () => request("POST", `/sessions/${session}/messages`, options));
}

/**
 * @param {Outgoing} message
 * @param {Message | null} [receipt]
 */
export function discard({ session, key }, receipt = null) {
  draft(`outbox/${session}/${key}`).clear();
  listeners.forEach((listener) => listener(session, receipt));
}

/** @param {Outgoing} message */
function save(message) {
  draft(`outbox/${message.session}/${message.key}`).set(message);
  listeners.forEach((listener) => listener(message.session, null));
}

/**
 * @param {Outgoing} message
 * @param {() => Promise<Message>} deliver
 */
function track(message, deliver) {
  const { session, key } = message;
  /** @param {Refusal} refusal */
  function fail({ message: failure, isUncertain }) {
    // The ledger may have shown it meanwhile.
    if (!outgoing(session).some((it) => it.key === key)) return;
    const mayHaveArrived = message.mayHaveArrived || isUncertain;
    save({ ...message, failure, mayHaveArrived });
    const words = `a message ${mayHaveArrived ? "may not have been" : "was not"} sent: ${failure}`;
    if (!document.querySelector(`[data-key="${key}"]`)) toast(withCode(words));
  }
  ours.add(key);
  const settled = Promise.resolve(queues.get(session))
    .then(deliver)
    .finally(() => ours.delete(key))
    .then((receipt) => discard(message, receipt), fail);
  queues.set(session, settled.catch(reportError));
}
