// One session: what it needs, what it has said, and what can be done with it.

import { action, request } from "./api.js";
import { composer, conversation } from "./conversation.js";
import { empty, fill, keepingFocus, make, sync } from "./dom.js";
import { age, chip, money, pullRequestLink, tags, tokens } from "./format.js";
import { inbox, sessionOf } from "./inbox.js";
import { ledger } from "./ledger.js";
import { isReachable, store, watch } from "./store.js";
import { terminal } from "./terminal.js";
import { why } from "./why.js";

/** @import { Session, View } from "./types.js" */

/** @type {[path: string, label: string, view: View][]} */
const TABS = [
  ["", "Conversation", conversation],
  ["terminal", "Terminal", terminal],
  ["messages", "Messages", ledger],
  ["why", "Why", why],
];

/** @type {View} */
export function session(signal, id = "", tab = "") {
  const [page, head, buttons] = [make("div", "page wide"), make("div"), make("div", "buttons")];
  const waiting = inbox((item) => sessionOf(item)?.id === id);
  let isBuilt = false;
  watch(signal, () => {
    const found = store.sessions.get(id);
    if (!found) {
      isBuilt = false;
      if (store.isLoaded)
        fill(
          page,
          empty(
            "There is no such session",
            "It may have been removed. ",
            make("a", { href: "#/" }, "See all sessions."),
          ),
        );
      return;
    }
    if (!isBuilt)
      fill(page, make("div", "page-head", head, buttons), waiting.element, body(signal, found, tab));
    isBuilt = true;
    sync(head, [found], heading);
    keepingFocus(() => sync(buttons, controls(found), (label) => control(label, id)));
    waiting.draw();
  });
  return page;
}

/**
 * @param {AbortSignal} signal
 * @param {Session} session
 * @param {string} tab
 */
function body(signal, { id, agent, mode, via }, tab) {
  const lacking = [
    (mode !== "terminal" || via === "fleet") && "terminal",
    (agent === "command" || via === "fleet") && "",
  ];
  const tabs = TABS.filter(([path]) => !lacking.includes(path));
  const [chosen, , view] = tabs.find(([path]) => path === tab) ?? tabs[0];
  const links = tabs.map(([path, label]) =>
    make(
      "a",
      { href: `#/session/${id}/${path}`, "aria-current": path === chosen && "page", "data-tab": path },
      label,
    ),
  );
  const main = make(
    "section",
    "panel work",
    make("div", "tabs", links),
    view(signal, id),
    ["", "messages"].includes(chosen) && composer(signal, id),
  );
  const hasAside = ["", "messages"].includes(chosen);
  return make(
    "div",
    { class: "split", "data-aside": hasAside },
    main,
    hasAside && make("aside", "panel", why(signal, id)),
  );
}

/** @param {Session} session */
function heading(session) {
  const { input_tokens, output_tokens, cost_usd, cost_is_partial } = session.usage;
  const facts = [
    `${session.agent}, ${session.mode}`,
    session.cwd,
    session.branch && `branch ${session.branch}`,
    input_tokens + output_tokens > 0 && `${tokens(input_tokens)} in, ${tokens(output_tokens)} out`,
    cost_is_partial ? `over ${money(cost_usd)}` : money(cost_usd),
  ];
  return make(
    "div",
    {},
    make(
      "div",
      "title",
      make("h1", {}, session.name),
      chip(session),
      age(session.since),
      tags(session),
      pullRequestLink(session, "quiet"),
    ),
    make("p", "summary", facts.filter(Boolean).join(" · ")),
  );
}

/** @param {Session} session */
function controls(session) {
  if (!isReachable(session)) return [];
  /** @param {...string} states */
  const is = (...states) => states.includes(session.state);
  const hasProcess = session.pid !== null;
  const offered = session.only_watched
    ? { Adopt: session.adoptable, Resume: is("dead", "stopped") }
    : {
        Interrupt: is("working", "needs_input", "wedged"),
        Wake: is("asleep"),
        Resume: is("dead", "stopped", "failed", "limited"),
        Sleep: is("idle"),
        Restart: hasProcess,
        Stop: !is("stopped", "failed"),
        [session.auto ? "Turn auto off" : "Turn auto on"]: true,
      };
  return Object.entries(offered).flatMap(([label, isOffered]) => (isOffered ? [label] : []));
}

/**
 * @param {string} label
 * @param {string} id
 */
function control(label, id) {
  const path = `/sessions/${id}`;
  if (label.startsWith("Turn"))
    return action(label, () => request("PATCH", path, { body: { auto: label.endsWith("on") } }));
  const isSure = () =>
    !["Stop", "Restart"].includes(label) ||
    confirm(`${label} ${store.sessions.get(id)?.name}? Its running tools are ended.`);
  return action(
    label,
    () => isSure() && request("POST", `${path}/${label === "Wake" ? "resume" : label.toLowerCase()}`),
  );
}
