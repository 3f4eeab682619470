// One session: what it needs, what it has said and changed, and what can be done with it.

import { changes, reviewButton } from "./changes.js";
import { composer } from "./composer.js";
import { action } from "./controls.js";
import { conversation } from "./conversation.js";
import { empty, fill, keepingFocus, make, sync } from "./dom.js";
import { age, chip, jobHref, money, pullRequestLink, tags, tokens } from "./format.js";
import { contextInWords } from "./glance.js";
import { inbox, sessionOf } from "./inbox.js";
import { ledger } from "./ledger.js";
import { menu } from "./menu.js";
import { changeSession, control, removeSession } from "./operations.js";
import { pending } from "./pending.js";
import { isReachable, sessionNamed, store, watch } from "./store.js";
import { tabs, whileItExists } from "./subject.js";
import { terminal } from "./terminal.js";
import { why } from "./why.js";

/** @import { Session, View } from "./types.js" */

/** @type {[path: string, label: string, view: View][]} */
const TABS = [
  ["", "Chat", conversation],
  ["terminal", "Terminal", terminal],
  ["changes", "Changes", review],
  ["messages", "Messages", messages],
  ["why", "Why", details],
];

/** @type {View} */
export function session(signal, nameOrId = "", tab = "") {
  // Once it has been found, it is followed through a rename.
  let id = "";
  function look() {
    const found = store.sessions.get(id || nameOrId) ?? (id ? undefined : sessionNamed(nameOrId));
    id = found?.id ?? id;
    return found;
  }
  const missing = () =>
    empty(
      "There is no such session",
      "It may have been removed. ",
      make("a", { href: "#/" }, "See all sessions."),
    );
  return whileItExists(signal, look, missing, (signal, found) => page(signal, found, tab));
}

/**
 * @param {AbortSignal} signal
 * @param {Session} first
 * @param {string} tab
 */
function page(signal, first, tab) {
  const { id, agent, mode, via } = first;
  const lacking = [
    mode !== "terminal" && "terminal",
    agent === "command" && "",
    ...(via === "fleet" ? ["", "terminal", "changes"] : []),
  ];
  const offered = TABS.filter(([path]) => !lacking.includes(path));
  const [chosen, , view] = offered.find(([path]) => path === tab) ?? offered[0];
  const hrefOf = (/** @type {string} */ path) => `#/session/${id}${path && `/${path}`}`;
  const links = tabs(
    hrefOf(chosen),
    offered.map(([path, label]) => [label, hrefOf(path)]),
  );
  // The inbox's cards are in the conversation, or else among the messages.
  const count = make("span", "count");
  links.querySelector("[data-tab=Chat], [data-tab=Messages]")?.append(count);
  const [head, controls] = [make("div", "session-title"), controlsOf(id)];
  watch(signal, () => {
    const found = store.sessions.get(id);
    if (!found) return;
    sync(head, [found], heading);
    controls.draw(found);
    const { length } = store.inbox.filter((item) => sessionOf(item) === found);
    fill(count, length).hidden = length === 0;
  });
  const isTalk = ["", "messages"].includes(chosen);
  const work = make("section", "panel work", links, view(signal, id), isTalk && composer(signal, id));
  const split = make(
    "div",
    { class: "split", "data-aside": isTalk },
    work,
    isTalk && make("aside", { class: "panel", tabindex: 0 }, why(signal, id)),
  );
  return make("div", "page wide", make("div", "session-head", head, controls.element), split);
}

/** @param {Session} session */
function heading(session) {
  const job = jobOf(session);
  return make(
    "div",
    {},
    make(
      "div",
      "title",
      make("h1", {}, session.name),
      make(
        "span",
        "status",
        chip(session),
        age(session.since),
        job && make("a", { href: jobHref(job.name) }, "Its job"),
        tags(session),
      ),
    ),
    make("p", "summary", factsOf(session).join(" · "), " ", pullRequestLink(session, "plain")),
  );
}

/** @param {Session} session */
function factsOf(session) {
  const { agent, mode, cwd, branch, usage } = session;
  const { input_tokens, output_tokens, cost_usd, cost_is_partial } = usage;
  const facts = [
    `${agent}, ${mode}`,
    cwd,
    branch && `branch ${branch}`,
    contextInWords(session),
    input_tokens + output_tokens > 0 && `${tokens(input_tokens)} in, ${tokens(output_tokens)} out`,
    cost_is_partial ? `over ${money(cost_usd)}` : money(cost_usd),
  ];
  return facts.filter(Boolean);
}

/** @param {Session} session */
function jobOf({ name, for_job }) {
  return for_job ? [...store.jobs.values()].find((job) => job.session === name) : undefined;
}

/**
 * Each has its own place, and one that doesn't apply is only turned off.
 * @param {string} id
 */
function controlsOf(id) {
  const name = () => store.sessions.get(id)?.name ?? id;
  /** @type {[label: string, work: () => unknown, applies: (session: Session, is: (...states: string[]) => boolean) => boolean][]} */
  const all = [
    [
      "Interrupt",
      () => control(name(), "interrupt"),
      (it, is) => !it.only_watched && is("working", "needs_input", "wedged"),
    ],
    [
      "Resume",
      () => control(name(), "resume"),
      (it, is) => is("dead", "stopped") || (!it.only_watched && is("asleep", "failed", "limited")),
    ],
    ["Sleep", () => control(name(), "sleep"), (it, is) => !it.only_watched && is("idle")],
    ["Restart", () => control(name(), "restart"), (it) => !it.only_watched && it.pid !== null],
    ["Stop", () => control(name(), "stop"), (it, is) => !it.only_watched && !is("stopped", "failed")],
    ["Remove", () => removeSession(name(), {}), (_, is) => is("stopped", "failed")],
  ];
  const buttons = all.map(([label, work]) => action(label, work));
  const last = make("span", "contents");
  const element = make("div", "controls", buttons[0], menu("More actions", buttons.slice(1), last).element);
  /** @param {Session} session */
  function draw(session) {
    const is = (/** @type {string[]} */ ...states) => states.includes(session.state);
    buttons.forEach(
      (button, place) => (button.disabled = !isReachable(session) || !all[place][2](session, is)),
    );
    const label = session.only_watched
      ? session.adoptable && "Adopt"
      : `Turn auto ${session.auto ? "off" : "on"}`;
    const work = () =>
      label === "Adopt" ? control(name(), "adopt") : changeSession(name(), { auto: !session.auto });
    keepingFocus(() => sync(last, label && isReachable(session) ? [label] : [], (it) => action(it, work)));
  }
  return { element, draw };
}

/** @type {View} */
function review(signal, id) {
  const session = store.sessions.get(id);
  const job = session && jobOf(session);
  const isOpenJob = job && !["accepted", "cancelled"].includes(job.state);
  const to = isOpenJob ? { job: job.name } : session?.only_watched ? null : { session: id };
  const diff = changes(signal, {
    path: `/sessions/${id}/diff`,
    version: () => store.sessions.get(id)?.since,
    to,
  });
  return make(
    "div",
    "contents",
    make("div", { class: "pane", tabindex: 0 }, diff),
    to && make("div", "decisions", reviewButton(signal, to)),
  );
}

/** @type {View} */
function messages(signal, id) {
  const session = store.sessions.get(id);
  const hasChat = session?.agent !== "command" && session?.via !== "fleet";
  const cards = inbox((item) => !hasChat && sessionOf(item)?.id === id);
  watch(signal, cards.draw);
  return make(
    "div",
    { class: "pane", tabindex: 0 },
    cards.element,
    pending(signal, id, () => true).element,
    ledger(signal, id),
  );
}

/** @type {View} A narrow screen has no room for the facts in the heading. */
function details(signal, id) {
  const facts = make("div", "narrow-only");
  watch(signal, () => {
    const session = store.sessions.get(id);
    sync(facts, session ? [session] : [], (it) =>
      make("p", "summary", factsOf(it).join(" · "), " ", tags(it), pullRequestLink(it, "plain")),
    );
  });
  return make("div", { class: "pane", tabindex: 0 }, facts, why(signal, id));
}
