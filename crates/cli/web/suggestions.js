// The commands that dogwatch suggests, as buttons and links.

import { request } from "./api.js";
import { openReview } from "./comments.js";
import { action } from "./controls.js";
import { make, withCode } from "./dom.js";
import { decoded, jobHref, sessionHref } from "./format.js";
import * as does from "./operations.js";
import { sessionNamed, store } from "./store.js";

/** @import { AdvicePart, SuggestedAction } from "./types.js" */

/** @type {Record<string, [label: string, href: (target: string) => string]>} */
const PLACES = {
  attach: [
    "Terminal",
    (name) => sessionHref(name, sessionNamed(name)?.mode === "terminal" ? "terminal" : ""),
  ],
  logs: ["Chat", (name) => sessionHref(name)],
  follow_logs: ["Chat", (name) => sessionHref(name)],
  send: ["Reply", (name) => sessionHref(name)],
  send_text: ["Reply", (name) => sessionHref(name)],
  messages: ["Messages", (name) => sessionHref(name, "messages")],
  why: ["Why", (name) => sessionHref(name, "why")],
  diff_job: ["Review", (name) => jobHref(name)],
  show_job: ["Details", (name) => jobHref(name, "details")],
  job_log: ["Log", (name) => jobHref(name, "check")],
  list_jobs: ["Jobs", () => "#/jobs"],
  list_hosts: ["Hosts", () => "#/"],
};

/** @type {Record<string, [label: string, work: (target: string, host?: string) => unknown]>} */
const ACTS = {
  adopt: ["Adopt", (name) => does.control(name, "adopt")],
  interrupt: ["Interrupt", (name) => does.control(name, "interrupt")],
  restart: ["Restart", (name) => does.control(name, "restart")],
  resume: ["Resume", (name) => does.control(name, "resume")],
  stop: ["Stop", (name) => does.control(name, "stop")],
  resume_with_fresh_env: ["Use a fresh environment", does.refreshEnvironment],
  mark_done: ["Mark as done", (name) => does.changeSession(name, { task: "done" })],
  auto_on: [
    "Turn auto on",
    (name, host) =>
      name ? does.changeSession(name, { auto: true }) : request("PUT", "/auto", { body: { on: true }, host }),
  ],
  remove: ["Remove", (name) => does.removeSession(name, {})],
  force_remove: ["Save and remove", (name) => does.removeSession(name, { force: true })],
  stop_and_remove: ["Stop and remove", (name) => does.removeSession(name, { stop: true })],
  raise_token_cap: ["Raise the cap", (name) => does.raiseSessionCap(name, "max_tokens")],
  raise_cost_cap: ["Raise the cap", (name) => does.raiseSessionCap(name, "max_cost_usd")],
  raise_memory_cap: ["Raise the cap", (name) => does.raiseSessionCap(name, "max_memory")],
  dismiss: ["Dismiss", (id) => request("DELETE", `/notifications/${encodeURIComponent(id)}`)],
  unsend: ["Dismiss", (id) => request("DELETE", `/messages/${encodeURIComponent(id)}`)],
  forget_host: [
    "Forget",
    (name) =>
      confirm(`Forget ${name}, and give up the messages to it?`) &&
      request("DELETE", `/hosts/${encodeURIComponent(name)}`),
  ],
  accept_job: ["Accept", (name) => does.acceptJob(name)],
  cancel_job: ["Cancel the job", (name) => does.orderJob(name, "cancel")],
  release_job: ["Release", (name) => does.orderJob(name, "release")],
  retry_job: ["Retry", does.retryJob],
  revise_job: ["Request changes", (job) => openReview({ job })],
  raise_job_tokens: ["Raise the budget", (name) => does.raiseJobCap(name, "max_tokens")],
  raise_job_cost: ["Raise the budget", (name) => does.raiseJobCap(name, "max_cost_usd")],
  raise_batch_tokens: ["Raise the budget", (name) => does.raiseBatchCap(name, "max_tokens")],
  raise_batch_cost: ["Raise the budget", (name) => does.raiseBatchCap(name, "max_cost_usd")],
};

/** In characters. Fewer words only join the buttons' names, or say them again. */
const MORE_THAN_LABELS = 60;

/** A request's own card has these. */
const ANSWERS = { allow: "Allow", answer: "Answer" };

/** @param {AdvicePart[]} parts */
export function actionsIn(parts) {
  return parts.flatMap((part) => ("action" in part ? [part.action] : []));
}

/**
 * @param {SuggestedAction} suggested
 * @param {string} subject What the card is about. An act on anything else names that.
 */
function labelOf({ kind, target }, subject) {
  const label = (PLACES[kind] ?? ACTS[kind])?.[0] ?? /** @type {Record<string, string>} */ (ANSWERS)[kind];
  const isOfOther = target && target !== subject && !["dismiss", "unsend", "forget_host"].includes(kind);
  if (kind === "revise_job" && store.jobs.get(target ?? "")?.reason === "blocked") return "Reply";
  if (kind === "attach" && sessionNamed(target ?? "")?.mode !== "terminal") return "Chat";
  return label && (isOfOther ? `${label}: ${target}` : label);
}

/**
 * The sentence, with the name of a button for each command. A host with another release may have only the commands.
 * @param {{ next: string, next_parts?: AdvicePart[] }} advice
 * @param {string} subject
 */
export function sentenceOf({ next, next_parts: parts = [] }, subject) {
  if (!parts.length || !actionsIn(parts).every((it) => labelOf(it, subject))) return withCode(next);
  const words = parts.map((part) => ("text" in part ? part.text : "")).join("");
  if (actionsIn(parts).length > 0 && words.length < MORE_THAN_LABELS) return [];
  return parts.flatMap((part, place) =>
    "action" in part ? [make("b", {}, labelOf(part.action, subject))] : withCode(part.text, place === 0),
  );
}

/**
 * One for each that does something different.
 * @param {SuggestedAction[]} suggestions
 * @param {string} subject
 */
export function buttonsFor(suggestions, subject) {
  const [, page, name = "", tab = ""] = location.hash.split("/");
  const seen = new Set([page === "session" ? sessionHref(decoded(name), tab) : location.hash]);
  const isNew = (/** @type {string} */ mark) => !seen.has(mark) && Boolean(seen.add(mark));
  /** @type {(suggested: SuggestedAction) => HTMLElement[]} */
  const buttonFor = (suggested) => {
    const { kind, host } = suggested;
    const [label, target] = [labelOf(suggested, subject), suggested.target ?? ""];
    const href = PLACES[kind]?.[1](target);
    if (href) return isNew(href) ? [make("a", { class: "button", href }, label)] : [];
    return ACTS[kind] && isNew(label) ? [action(label, () => ACTS[kind][1](target, host))] : [];
  };
  return suggestions.flatMap(buttonFor);
}
