// The messages that the agent hasn't got yet, each with what has become of it, and the receipt of a last command.

import { request } from "./api.js";
import { action } from "./controls.js";
import { make, sync, withCode } from "./dom.js";
import { isAbout } from "./ledger.js";
import { discard, outgoing, sendAgain, watchOutbox } from "./outbox.js";
import { keepReading, store } from "./store.js";
import { restoreDraft } from "./composer.js";
import { buttonsFor } from "./suggestions.js";

/** @import { Child } from "./dom.js" */
/** @import { Outgoing } from "./outbox.js" */
/** @import { Attachment, Message, Session, SuggestedAction } from "./types.js" */
/** @typedef {{ words: string, way?: SuggestedAction }} Cause Why a message waits, and what would end that. */

/** Besides those that are queued, so that one whose receipt was lost is seen to have arrived. */
const RECENT = 5;
const MOST_READ = 100;
const LONGEST_SHOWN = 2000;

/**
 * @param {AbortSignal} signal
 * @param {string} id
 * @param {(message: Message) => boolean} isShownElsewhere
 */
export function pending(signal, id, isShownElsewhere) {
  const element = make("div", "pending");
  /** @type {Message[]} */
  let ledger = [];
  function draw() {
    const isWaiting = (/** @type {Message} */ it) =>
      ["queued", "sent"].includes(it.status) && it.from !== "dogwatch";
    const cause = causeOfWait(store.sessions.get(id));
    const isReceipt = (/** @type {Message} */ it) => it === ledger.at(-1) && it.command && it.detail;
    const shown = ledger
      .filter((it) => (isWaiting(it) || isReceipt(it)) && !isShownElsewhere(it))
      .map((it) => ({ ...it, cause }));
    sync(element, [...shown, ...outgoing(id)], (it) =>
      "id" in it ? (isWaiting(it) ? queued(it) : receiptOf(it)) : unsent(it),
    );
  }
  function path() {
    const isInDoubt = outgoing(id).some((it) => it.mayHaveArrived);
    const last = isInDoubt ? MOST_READ : Math.min(MOST_READ, (store.sessions.get(id)?.queued ?? 0) + RECENT);
    return `/sessions/${id}/messages?last=${last}`;
  }
  /** @param {Message[]} messages */
  function show(messages) {
    ledger = messages;
    outgoing(id).forEach((it) => ledger.some(({ key }) => key === it.key) && discard(it));
    draw();
  }
  const read = keepReading(signal, path, show, { matters: isAbout(id) });
  watchOutbox(signal, id, (receipt) => {
    if (receipt && !ledger.some((it) => it.id === receipt.id)) ledger = [...ledger, receipt];
    if (receipt) read();
    draw();
  });
  draw();
  return { element, draw };
}

/**
 * @param {Session | undefined} session
 * @returns {Cause}
 */
function causeOfWait(session) {
  const { name = "", state = "", detail, mode, only_watched } = session ?? {};
  if (["stopped", "failed", "dead"].includes(state))
    return { words: "Queued until the session is resumed", way: { kind: "resume", target: name } };
  if (state !== "idle" || !detail) return { words: "Queued until the agent is free" };
  const hasTerminal = mode === "terminal" && !only_watched;
  return { words: `Queued: ${detail}`, way: hasTerminal ? { kind: "attach", target: name } : undefined };
}

/** @param {Message & { cause: Cause }} message */
function queued(message) {
  const { id, from, status, cause } = message;
  const { words, way } = status === "queued" ? cause : { words: "Sent to the agent" };
  const withdraw =
    status === "queued" && action("Withdraw", () => request("DELETE", `/messages/${id}`), "quiet");
  const buttons = [...(way ? buttonsFor([way], way.target ?? "") : []), withdraw];
  return bubble(message, status, withCode(from === "user" ? words : `From ${from}. ${words}`), buttons);
}

/** @param {Message} command */
function receiptOf(command) {
  const { status, detail, reply } = command;
  const text = [command.text, reply].filter(Boolean).join("\n\n");
  return bubble({ ...command, text }, status, withCode(detail ?? ""), []);
}

/** @param {Outgoing} message */
function unsent(message) {
  const { failure, mayHaveArrived } = message;
  if (failure === null) return bubble(message, "sending", "Sending…", []);
  const again = action("Send again", () => sendAgain(message));
  if (mayHaveArrived) {
    const words = withCode(`${failure}. Sending it again can't double it.`);
    return bubble(message, "uncertain", words, [again, action("Discard", () => discard(message), "quiet")]);
  }
  const edit = action("Edit", () => (restoreDraft(message), discard(message)), "quiet");
  return bubble(message, "unsent", withCode(`not sent: ${failure}`), [again, edit]);
}

/**
 * @param {{ key: string | null, text: string, attachments?: Attachment[] }} message
 * @param {string} status
 * @param {Child | Child[]} words
 * @param {Child[]} buttons
 */
function bubble({ key, text, attachments = [] }, status, words, buttons) {
  return make(
    "div",
    { class: "bubble", "data-status": status, "data-key": key },
    make("p", "text", text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text),
    attachments.map(({ name }) => make("span", "tag", name)),
    make("div", "receipt", make("p", {}, words), buttons),
  );
}
