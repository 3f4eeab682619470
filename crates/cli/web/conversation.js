// A session's conversation as it grows, and the box to add to it.

import { action, pause, request } from "./api.js";
import { make } from "./dom.js";
import { clock } from "./format.js";
import { store, watch } from "./store.js";

/** @import { LogEntry, View } from "./types.js" */

const MOST_ENTRIES = 500;
const LONGEST_SHOWN = 100_000;
const NEAR_THE_END = 80;
/** A request that waited for news would take one of the browser's six connections. */
const BETWEEN_READS = 300;

/** @type {Map<string, { text: string, key: string }>} Unsent text by session, which outlasts a change of page. */
const drafts = new Map();

/** @type {View} */
export function conversation(signal, id) {
  const list = make("div", { class: "conversation", role: "log", tabindex: 0, "aria-label": "Conversation" });
  void follow(signal, id, list);
  return list;
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 * @param {HTMLElement} list
 */
async function follow(signal, id, list) {
  let cursor = "";
  while (!signal.aborted) {
    const path = `/sessions/${id}/log?cursor=${encodeURIComponent(cursor)}`;
    /** @type {{ entries: LogEntry[], cursor: string } | null} */
    const page = document.hidden ? null : await request("GET", path, { signal }).catch(() => null);
    if (!page || page.cursor === cursor) {
      await pause(BETWEEN_READS);
      continue;
    }
    const isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_THE_END;
    list.append(...page.entries.slice(-MOST_ENTRIES).map(entry));
    while (list.children.length > MOST_ENTRIES) list.firstChild?.remove();
    if (isAtEnd) list.scrollTop = list.scrollHeight;
    cursor = page.cursor;
  }
}

/** @param {LogEntry} entry */
function entry({ at, speaker, text: whole }) {
  const text = whole.length > LONGEST_SHOWN ? `${whole.slice(0, LONGEST_SHOWN)}…` : whole.trimEnd();
  const given = { class: "entry", "data-speaker": speaker };
  if (speaker === "tool_result") {
    return make(
      "details",
      given,
      make("summary", {}, text.trimStart().split("\n", 1)[0].slice(0, 200) || "No output"),
      make("pre", {}, text),
    );
  }
  if (speaker === "tool") return make("pre", given, text);
  const who =
    speaker === "user"
      ? text.startsWith("[dogwatch]")
        ? "dogwatch"
        : "Prompt"
      : speaker === "agent"
        ? "Agent"
        : "Note";
  return make(
    "div",
    given,
    make("p", "who", make("b", {}, who), at && ` ${clock(at)}`),
    make("p", "text", text),
  );
}

/** @type {View} */
export function composer(signal, id) {
  const box = make("textarea", {
    rows: 2,
    "aria-label": "Message",
    placeholder: "Send a message. It waits until the agent is idle.",
  });
  box.value = drafts.get(id)?.text ?? "";
  // The same text keeps its key, so sending it again after a lost answer doubles nothing.
  box.addEventListener("input", () =>
    drafts.set(id, { text: box.value, key: crypto.getRandomValues(new Uint32Array(4)).join("-") }),
  );
  async function send() {
    const draft = drafts.get(id);
    if (!draft?.text.trim()) return;
    await request("POST", `/sessions/${id}/messages`, { body: draft });
    if (drafts.get(id) !== draft) return;
    drafts.delete(id);
    box.value = "";
  }
  const button = action("Send", send, "primary");
  box.addEventListener("keydown", (event) => {
    // A phone's keyboard has no Shift+Enter.
    if (
      event.key !== "Enter" ||
      event.shiftKey ||
      event.isComposing ||
      matchMedia("(pointer: coarse)").matches
    )
      return;
    event.preventDefault();
    button.click();
  });
  const element = make("div", "composer", box, button);
  watch(signal, () => (element.hidden = store.sessions.get(id)?.only_watched ?? true));
  return element;
}
