// What waits for a person. Each button is bound to the request that its card shows.

import { request } from "./api.js";
import { answers, requestContext, onlyListsQuestions } from "./answer.js";
import { action } from "./controls.js";
import { patchView } from "./diff.js";
import { make, sync } from "./dom.js";
import {
  age,
  directory,
  jobHref,
  link,
  pullRequestLink,
  sessionHref,
  withoutColours,
  words,
} from "./format.js";
import { icon } from "./icons.js";
import { mayRetry, resendMessage } from "./operations.js";
import { isReachable, sessionNamed, store } from "./store.js";
import { actionsIn, buttonsFor, sentenceOf } from "./suggestions.js";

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

/** @type {Record<string, string[]>} What settles each kind, besides what its advice suggests. */
const ALSO = {
  login: ["restart", "resume_with_fresh_env"],
  billing: ["restart", "resume_with_fresh_env"],
  budget: ["stop"],
  failed: ["resume", "resume_with_fresh_env", "remove"],
  dead: ["resume", "stop"],
  wedged: ["restart"],
  unfinished: ["resume", "mark_done"],
  stalled: ["stop"],
  pool_full: ["stop"],
  blocked: ["mark_done"],
  worktree_kept: ["mark_done"],
  job_needs_you: ["retry_job", "cancel_job"],
  job_proposed: ["show_job", "cancel_job"],
  job_waiting: ["cancel_job"],
};
/** The hub carries messages and states, and nothing else. */
const OVER_THE_HUB = ["send", "send_text", "messages", "why"];
const OF_PULL_REQUESTS = ["ci_failing", "comments", "conflicting", "mergeable"];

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
export const isOfJob = (item) => item.kind.startsWith("job_");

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
  const isAnswerable = Boolean(item.request && session?.answerable);
  const subject =
    isOfJob(item) && item.job
      ? make("a", { href: jobHref(item.job) }, item.job)
      : link(session, item.session.replace(/^@/, "Host "));
  const facts = [
    (item.job || isOfJob(item)) && make("span", "tag", item.job ? "job" : "batch"),
    item.tool && make("span", "tag", item.tool),
    session && !item.directory && !isOfJob(item) && directory(session.cwd),
    age(item.since),
  ];
  return make(
    "article",
    { class: "card", "data-kind": item.kind, "data-request": item.request },
    make("header", {}, icon(shape), make("h3", {}, subject, ` ${heading}`), make("span", "facts", facts)),
    !(isAnswerable && onlyListsQuestions(item)) && detailOf(item),
    requestContext(item),
    !isAnswerable && !item.notification && make("p", "next", hintOf(item)),
    isAnswerable && session ? answers(item, session) : make("div", "buttons", waysOn(item, session)),
  );
}

/** @param {InboxItem} item */
function hintOf(item) {
  // The advice for these names flags, which the buttons ask for.
  if (["login", "billing"].includes(item.kind) && !sessionOf(item)?.only_watched)
    return ["Put that right on its computer or in its terminal, and then restart it."];
  if (isOfJob(item) && store.jobs.get(item.job ?? "")?.reason === "base_failing")
    return ["A retry can build on a later commit with your own fix, or use another check."];
  return sentenceOf(item, item.session);
}

/** @param {InboxItem} item */
function detailOf({ kind, detail, patch }) {
  const text = kind === "job_needs_you" ? inWords(withoutColours(detail)) : detail;
  const whole = text !== "" && make(EXACT.includes(kind) ? "pre" : "p", "detail", text);
  if (!patch) return whole;
  // The patch shows the texts that are indented there, but not settings such as `replace_all`.
  const outline = detail.split("\n").filter((line) => /^\S/.test(line) && !line.endsWith(":"));
  const exact = make("details", "exact", make("summary", {}, outline.slice(0, 6).join(", ")), whole);
  return make("div", "contents", whole && exact, patchView(patch));
}

/** @param {string} detail of a job that needs a person. It starts with the code of its reason, and ends with those of its flags. */
function inWords(detail) {
  return detail.replace(/^[a-z_]+: /, "").replace(/\nflags: .*$/, words);
}

/**
 * @param {InboxItem} item
 * @param {Session | undefined} session
 */
function waysOn(item, session) {
  const { kind, message, session: name } = item;
  const mayAct = isOfJob(item) ? item.job : session && !session.only_watched && isReachable(session);
  const job = store.jobs.get(item.job ?? "");
  /** @param {string} act */
  const isOfUse = (act) =>
    (act !== "stop" || session?.state !== "stopped") && (act !== "retry_job" || (job && mayRetry(job)));
  const also = mayAct ? (ALSO[kind] ?? []).filter(isOfUse).map((it) => ({ kind: it, target: name })) : [];
  const dismissal = item.notification
    ? [{ kind: "dismiss", target: item.notification }]
    : message
      ? [{ kind: "unsend", target: message }]
      : [];
  const advised = actionsIn(item.next_parts).filter(
    (it) => !(message && it.kind === "send") && (session?.via !== "fleet" || OVER_THE_HUB.includes(it.kind)),
  );
  const hasChanges = session && ["user_review", "worktree_kept"].includes(kind);
  const own = [
    session && OF_PULL_REQUESTS.includes(kind) && pullRequestLink(session),
    kind === "pool_full" && make("a", { class: "button", href: "#/pool" }, "Pool"),
    hasChanges && make("a", { class: "button", href: sessionHref(name, "changes") }, "Changes"),
  ];
  const buttons = [
    ...own.filter((it) => it instanceof HTMLElement),
    ...buttonsFor([...advised, ...also, ...dismissal], name),
  ];
  // In a chat, the way on is the box under the card.
  const isAnsweredBelow = advised.some((it) => it.kind === "send") && location.hash.startsWith("#/session/");
  if (!isAnsweredBelow) buttons[0]?.classList.add("primary");
  return message ? [...buttons, sendAgainButton(name, message, kind === "unconfirmed")] : buttons;
}

/**
 * Only for the person's own messages, since another's would go out as their words.
 * @param {string} name
 * @param {string} id
 * @param {boolean} mayHaveArrived
 */
function sendAgainButton(name, id, mayHaveArrived) {
  const button = action("Send again", () => resendMessage(name, id, mayHaveArrived));
  button.hidden = true;
  request("GET", `/messages/${encodeURIComponent(id)}`).then(
    ({ from }) => (button.hidden = from !== "user"),
    () => {},
  );
  return button;
}
