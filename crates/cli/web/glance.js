// What an agent is doing now, and how full its context is.

import { make } from "./dom.js";
import { tokens } from "./format.js";

/** @import { Session } from "./types.js" */

/** In percent. Agents compact at about this point. */
const NEARLY_FULL = 80;

/** @param {Session} session Its tool, or else its last words. */
export function doing({ tool, last_words }) {
  if (tool) return make("span", { class: "doing tool", title: tool }, tool);
  return last_words && make("span", { class: "doing", title: last_words }, last_words);
}

/** @param {Session} session */
export function contextInWords({ context }) {
  if (!context) return "";
  return `context ${tokens(context.tokens)}${context.window ? ` of ${tokens(context.window)}` : ""}`;
}

/** @param {Session} session "42%", or "84K" where the agent doesn't give the size. */
export function contextShare(session) {
  const { context } = session;
  if (!context) return make("span", "context");
  const share = context.window ? Math.floor((100 * context.tokens) / context.window) : null;
  return make(
    "span",
    {
      class: "context",
      title: `${contextInWords(session)} tokens`,
      "data-full": (share ?? 0) >= NEARLY_FULL,
    },
    share === null ? tokens(context.tokens) : `${share}%`,
    make("small", {}, " ctx"),
  );
}
