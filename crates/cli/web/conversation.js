// A session's conversation: its end as it grows, and earlier pages as the person scrolls up.

import { request } from "./api.js";
import { fill, make, sync, withCode } from "./dom.js";
import { entryMaker } from "./entries.js";
import { followEnd } from "./follow.js";
import { chip } from "./format.js";
import { inbox, sessionOf } from "./inbox.js";
import { subscribe } from "./link.js";
import { markdown } from "./markdown.js";
import { pending } from "./pending.js";
import { stackIn } from "./stack.js";
import { store, watch } from "./store.js";

/** @import { LogEntry, LogPage, Message, View } from "./types.js" */

/** In pixels. */
const NEAR_THE_START = 1200;
const BETWEEN_TRIES = 2000;

/** @type {View} */
export function conversation(signal, id) {
  const [start, groups] = [
    make("p", "edge", "Reading…"),
    make("div", { role: "log", "aria-label": "Entries" }),
  ];
  const [partial, activity, trouble] = [
    make("div", "partial prose"),
    make("div", "activity"),
    make("p", "problem"),
  ];
  /** @type {LogEntry | null} */
  let lastPrompt = null;
  /** @param {Message} message The ledger can be a moment behind the conversation. */
  const isAnEntry = ({ status, text, command, queued_at }) =>
    (status === "sent" || Boolean(command)) &&
    Date.parse(lastPrompt?.at ?? "") >= Date.parse(queued_at) &&
    Boolean(lastPrompt?.text.includes(text.trim()));
  const [queued, cards] = [pending(signal, id, isAnEntry), inbox((item) => sessionOf(item)?.id === id)];
  const content = make(
    "div",
    "flow",
    start,
    groups,
    partial,
    trouble,
    activity,
    queued.element,
    cards.element,
  );
  const scroller = make(
    "div",
    { class: "conversation", tabindex: 0, role: "group", "aria-label": "Conversation" },
    content,
  );
  const { jump, keepPlace, goToEnd } = followEnd(signal, scroller, content);
  const stack = stackIn(groups);
  const elementsFor = entryMaker(() => store.sessions.get(id)?.cwd ?? "");
  /** @type {{ cursor: string | null, earlier: string | null }} */
  const read = { cursor: null, earlier: null };
  let isReadingEarlier = false;

  /** @param {LogPage} page */
  function append({ entries, cursor, earlier, partial: streamed }) {
    if (read.cursor === null) read.earlier = earlier;
    read.cursor = cursor;
    elementsFor(entries, false).forEach(stack.append);
    // A reply grows at its end, and what is before that keeps its elements, and so any selection.
    sync(partial, streamed ?? [], (node) => make("div", {}, markdown([node])));
    lastPrompt = entries.findLast((it) => it.speaker === "user") ?? lastPrompt;
    queued.draw();
    fill(trouble);
    drawStart();
    requestAnimationFrame(readEarlier);
  }

  async function readEarlier() {
    if (!read.earlier || isReadingEarlier || scroller.scrollTop > NEAR_THE_START || signal.aborted) return;
    isReadingEarlier = true;
    try {
      const path = `/page/sessions/${id}/log?before=${encodeURIComponent(read.earlier)}`;
      /** @type {LogPage} */
      const { entries, earlier } = await request("GET", path, { signal });
      read.earlier = earlier;
      // Not the first entry, which may be a result that is about to move up to its call.
      keepPlace(groups.firstElementChild?.firstElementChild?.lastElementChild ?? partial, () => {
        stack.prepend(elementsFor(entries, true));
        drawStart();
      });
      requestAnimationFrame(readEarlier);
    } catch (failure) {
      const again = make("button", { type: "button", class: "quiet", onclick: readEarlier }, "Try again");
      if (failure instanceof Error) fill(start, withCode(`${failure.message}. `), again);
    }
    isReadingEarlier = false;
  }

  function drawStart() {
    const words = read.earlier
      ? "Reading earlier entries…"
      : groups.children.length
        ? ""
        : "Nothing has been said yet.";
    if (start.textContent !== words) fill(start, words || null);
  }

  const topic = () => ({ topic: "conversation", session: id, cursor: read.cursor });
  const subscription = subscribe(signal, topic, append, (why) => {
    if (why === null) return;
    // The banner tells of an outage.
    fill(trouble, !store.outage && withCode(`this may be out of date: ${why}`));
    setTimeout(() => subscription.reopen(), BETWEEN_TRIES);
  });
  watch(signal, () => {
    const { state = "idle", reason = null, detail = null } = store.sessions.get(id) ?? {};
    const isTold = state === "idle" || state === "needs_input";
    sync(activity, isTold ? [] : [{ state, reason, detail }], (it) =>
      make("p", {}, chip(it.detail && it.reason !== "retrying" ? { state } : it), it.detail),
    );
    cards.draw();
    queued.draw();
  });
  scroller.addEventListener("scroll", readEarlier, { passive: true });
  addEventListener("sent", goToEnd, { signal });
  return make("div", "talk", scroller, jump);
}
