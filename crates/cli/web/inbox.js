// What waits for a person. Each button is bound to the request that its card shows.

import { answers, requestContext, onlyListsQuestions } from "./answer.js";
import { action, request } from "./api.js";
import { make, sync, withCode } from "./dom.js";
import { age, directory, link, pullRequestLink, words } from "./format.js";
import { icon } from "./icons.js";
import { isReachable, sessionNamed, store } from "./store.js";

/** @import { InboxItem, Session } from "./types.js" */

/** @type {Record<string, [heading: string, icon: string]>} */
const KINDS = {
  permission: ["asks for permission", "needs_input"],
  question: ["asks a question", "detecting"],
  dialog: ["shows a dialog", "needs_input"],
  login: ["needs a login", "needs_input"],
  billing: ["has a billing problem", "needs_input"],
  budget: ["has reached its cap", "limited"],
  failed: ["has failed", "failed"],
  dead: ["is dead, with work open", "dead"],
  wedged: ["is wedged", "wedged"],
  repeating: ["keeps repeating a tool call", "wedged"],
  undecided: ["can't be read", "detecting"],
  unfinished: ["has unfinished work", "needs_input"],
  stalled: ["has stalled", "needs_input"],
  unanswered: ["failed to answer this message", "failed"],
  unconfirmed: ["may not have this message", "detecting"],
  blocked: ["is blocked", "needs_input"],
  user_review: ["is ready for your review", "check"],
  pool_full: ["waits for a slot", "limited"],
  ci_failing: ["keeps failing CI", "failed"],
  comments: ["has more review comments", "note"],
  conflicting: ["has a conflict again", "needs_input"],
  mergeable: ["is ready to merge", "check"],
  worktree_kept: ["has work left in its worktree", "needs_input"],
  unreachable: ["is unreachable", "detecting"],
  undelivered: ["didn't get this message", "failed"],
  notification: ["has left you a note", "note"],
  job_needs_you: ["needs you", "needs_input"],
  job_ready: ["is ready to accept", "check"],
  job_proposed: ["was proposed by an agent", "note"],
  job_waiting: ["can't start", "limited"],
};

/** Their text is a command, a message or a log. */
const EXACT = ["permission", "dialog", "unconfirmed", "unanswered", "undelivered", "job_needs_you"];

/** @param {(item: InboxItem) => boolean} isShown */
export function inbox(isShown) {
  const element = make("section", { class: "inbox", "aria-label": "Inbox" });
  function draw() {
    const shown = store.inbox.filter(isShown).map((item) => {
      const { id, cwd, answerable, only_watched, stale } = sessionOf(item) ?? {};
      return { item, id, cwd, answerable, only_watched, stale };
    });
    sync(element, shown, ({ item }) => card(item, sessionOf(item)));
  }
  return { element, draw };
}

/** @param {InboxItem} item */
const isOfJob = (item) => item.kind.startsWith("job_");

/** @param {InboxItem} item A job or a batch can have the name of somebody else's session. */
export function sessionOf(item) {
  const session = sessionNamed(item.session);
  return !isOfJob(item) || (item.job && session?.for_job) ? session : undefined;
}

/** @param {InboxItem} item */
function headingOf(item) {
  if (isOfJob(item) && !item.job) return "has more jobs for you";
  return KINDS[item.kind]?.[0] ?? words(item.kind);
}

/**
 * @param {InboxItem} item
 * @param {Session | undefined} session
 */
function card(item, session) {
  const [heading, shape] = [headingOf(item), KINDS[item.kind]?.[1] ?? "needs_input"];
  const isExact = EXACT.includes(item.kind);
  const isAnswerable = Boolean(item.request && session?.answerable);
  const facts = [
    (item.job || isOfJob(item)) && make("span", "tag", item.job ? "job" : "batch"),
    item.tool && make("span", "tag", item.tool),
    session && !item.directory && !isOfJob(item) && directory(session.cwd),
    age(item.since),
  ];
  return make(
    "article",
    { class: "card", "data-kind": item.kind, "data-request": item.request },
    make(
      "header",
      {},
      icon(shape),
      make("h3", {}, link(session, item.session.replace(/^@/, "Host ")), ` ${heading}`),
      make("span", "facts", facts),
    ),
    item.detail &&
      !(isAnswerable && onlyListsQuestions(item)) &&
      make(isExact ? "pre" : "p", "detail", item.detail),
    requestContext(item),
    !isAnswerable && !item.notification && make("p", "next", withCode(item.next)),
    isAnswerable && session ? answers(item, session) : make("div", "buttons", buttonsFor(item, session)),
  );
}

/**
 * @param {InboxItem} item
 * @param {Session | undefined} session
 */
function buttonsFor(item, session) {
  if (item.notification)
    return [action("Dismiss", () => request("DELETE", `/notifications/${item.notification}`))];
  if (item.message) return [action("Dismiss", () => request("DELETE", `/messages/${item.message}`))];
  if (!session) return [];
  const path = `/sessions/${session.id}`;
  const page = `#/session/${session.id}${item.kind === "dialog" ? "/terminal" : ""}`;
  /** @param {string[]} kinds */
  const is = (kinds) => kinds.includes(item.kind) && !session.only_watched && isReachable(session);
  return [
    (is(["failed", "dead", "unfinished"]) || (is(["stalled"]) && !session.pid)) &&
      action("Resume", () => request("POST", `${path}/resume`), "primary"),
    is(["wedged", "login", "billing"]) &&
      action("Restart", () => request("POST", `${path}/restart`), "primary"),
    is(["repeating"]) && action("Interrupt", () => request("POST", `${path}/interrupt`)),
    is(["ci_failing", "comments", "conflicting", "mergeable"]) && pullRequestLink(session, "primary"),
    is(["blocked", "user_review", "unfinished", "worktree_kept"]) &&
      action("Mark as done", () => request("PATCH", path, { body: { task: "done" } })),
    location.hash !== page &&
      make("a", { class: "button", href: page }, item.kind === "dialog" ? "Open its terminal" : "Open"),
  ];
}
