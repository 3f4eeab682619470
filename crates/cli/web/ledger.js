// A session's messages, and what became of each.

import { request } from "./api.js";
import { action } from "./controls.js";
import { make, sync } from "./dom.js";
import { clock } from "./format.js";
import { keepReading, store, tellIn } from "./store.js";

/** @import { Message, Update } from "./types.js" */

const MOST_SHOWN = 200;
const LONGEST_SHOWN = 2000;

/**
 * @param {string} id
 * @returns {(update: Update) => boolean}
 */
export function isAbout(id) {
  return ({ sessions, events }) =>
    sessions.some((it) => it.id === id) || events.some((it) => it.session === store.sessions.get(id)?.name);
}

/** @type {import("./types.js").View} */
export function ledger(signal, id) {
  const list = make("ol", { class: "ledger", "aria-label": "Messages, the newest first" });
  /** @param {Message[]} messages */
  const show = (messages) => void sync(list, messages.slice(-MOST_SHOWN).reverse(), entry);
  keepReading(signal, () => `/sessions/${id}/messages?last=${MOST_SHOWN}`, show, {
    matters: isAbout(id),
    refused: tellIn(list),
  });
  return list;
}

/** @param {Message} message */
function entry({ id, from, status, detail, text, reply, queued_at, command, attachments = [] }) {
  /** @param {string} whole */
  const start = (whole) => (whole.length > LONGEST_SHOWN ? `${whole.slice(0, LONGEST_SHOWN)}…` : whole);
  const withdraw =
    status === "queued" && action("Withdraw", () => request("DELETE", `/messages/${id}`), "quiet");
  return make(
    "li",
    { "data-status": status },
    make(
      "p",
      "who",
      make("span", "tag", status),
      command && make("span", "tag", "command"),
      make("span", {}, `${id} from ${from}, ${clock(queued_at)}`),
      withdraw,
    ),
    make("p", "text", start(text)),
    attachments.map(({ name }) => make("p", "faint", `With ${name}`)),
    reply && make("p", "text reply", start(reply)),
    detail && make("p", "faint", detail),
  );
}
