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
 * @property {boolean} [command] the text is a command of the agent's own
 * @property {number} at when Send was last pressed
 * @property {string | null} failure null while it is being sent
 * @property {boolean} mayHaveArrived
 */

/** Later, the same words are meant anew. */
const SAME_WITHIN = 10 * 60_000;

/** @type {Set<(session: string, receipt: Message | null) => void>} */
const listeners = new Set();
/** @type {Map<string, Promise<boolean | void>>} For each session, so that its messages keep their order. True if the last failed. */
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
  // Left by a reload, or in the hands of another tab. Either way its key keeps it single.
  outgoing(session).forEach((it) => it.failure === null && deliver(it));
}

/**
 * Words that are already on their way are the same message.
 * @param {string} session
 * @param {string} text
 * @param {Attachment[]} attachments
 * @param {boolean} [command]
 */
export function send(session, text, attachments, command = false) {
  /** @param {{ text: string, attachments: Attachment[] }} it */
  const gist = (it) => JSON.stringify([it.text.trim().split(/\s+/), it.attachments.map(({ id }) => id)]);
  const isSame = (/** @type {Outgoing} */ it) =>
    Date.now() - it.at < SAME_WITHIN &&
    Boolean(it.command) === command &&
    gist(it) === gist({ text, attachments });
  const same = outgoing(session).find(isSame);
  if (same && (same.failure === null || same.mayHaveArrived)) return sendAgain(same);
  if (same) discard(same);
  sendAgain({
    session,
    key: randomKey(),
    text,
    attachments,
    command,
    at: 0,
    failure: null,
    mayHaveArrived: false,
  });
}

/** @param {Outgoing} message */
export function sendAgain(message) {
  if (ours.has(message.key)) return;
  const again = { ...message, at: Date.now(), failure: null };
  save(again);
  deliver(again);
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

/** @param {Outgoing} message */
function deliver(message) {
  const { session, key, text, command, at } = message;
  if (ours.has(key)) return;
  const [attachments, slot] = [message.attachments.map(({ id }) => id), `send/${key}`];
  /** @param {boolean | void} hasEarlierFailed */
  function post(hasEarlierFailed) {
    const earlier = pendingAct(slot);
    if (!earlier && hasEarlierFailed) throw new Refusal(0, "the message before it failed", "unreachable");
    return (
      earlier ??
      request("POST", `/sessions/${session}/messages`, {
        body: { text, key, attachments, command },
        slot,
        meantAt: at,
      })
    );
  }
  /** @param {Refusal} refusal */
  function fail({ message: failure, isUncertain }) {
    // The ledger may have shown it meanwhile.
    if (!outgoing(session).some((it) => it.key === key)) return false;
    const mayHaveArrived = message.mayHaveArrived || isUncertain;
    save({ ...message, failure, mayHaveArrived });
    const words = `a message ${mayHaveArrived ? "may not have been" : "was not"} sent: ${failure}`;
    if (!document.querySelector(`[data-key="${key}"]`)) toast(withCode(words));
    return true;
  }
  ours.add(key);
  const settled = Promise.resolve(queues.get(session))
    .then(post)
    .finally(() => ours.delete(key))
    .then((receipt) => discard(message, receipt), fail);
  const queue = settled
    .catch(reportError)
    .finally(() => queues.get(session) === queue && queues.delete(session));
  queues.set(session, queue);
}
