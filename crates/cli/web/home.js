// Who needs you, and then everyone else by the attention that they need.

import { empty, fill, keepingFocus, make, sync } from "./dom.js";
import { age, chip, counted, directory, tags, words } from "./format.js";
import { contextShare, doing } from "./glance.js";
import { hosts } from "./hosts.js";
import { icon } from "./icons.js";
import { inbox, sessionOf } from "./inbox.js";
import { store, watch } from "./store.js";

/** @import { InboxItem, Session } from "./types.js" */

const GROUPS = [
  // Only those that have no card in the inbox.
  ["needs_you", "Waiting for you"],
  ["trouble", "Down or in doubt"],
  ["working", "Working"],
  ["waiting", "Waiting"],
  ["resting", "At rest"],
  ["ended", "Ended"],
];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** These outlast a visit to another page. */
let filter = "";
const closed = new Set(["ended"]);

/** @type {import("./types.js").View} */
export function home(signal) {
  const [headline, summary, nothing] = [make("h1"), make("p", "summary"), make("div")];
  const search = make("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter sessions",
    enterkeyhint: "search",
    autocapitalize: "off",
    value: filter,
  });
  const waiting = inbox(itemFits);
  const machines = hosts();
  const groups = GROUPS.map(([attention, heading]) => group(attention, heading));

  function draw() {
    const all = [...store.sessions.values()].sort((a, b) => byName(a.name, b.name));
    const inInbox = new Set(store.inbox.map(sessionOf));
    const hasRow = (/** @type {Session} */ it) => it.attention !== "needs_you" || !inInbox.has(it);
    const usual = all.filter((it) => hasRow(it) && !isIdleJobSession(it));
    const shown = isFiltering() ? all.filter((it) => hasRow(it) && fits(fieldsOf(it))) : usual;
    const hasAny = all.length + store.inbox.length > 0;
    head.hidden = !hasAny;
    const calls = store.inbox.length + usual.filter((it) => it.attention === "needs_you").length;
    fill(
      headline,
      calls ? `${counted(calls, "thing needs", "things need")} you` : [icon("check"), "Nothing needs you"],
    );
    const counts = GROUPS.map(([attention, heading]) => [
      usual.filter((it) => groupOf(it) === attention).length,
      heading,
    ]);
    fill(
      summary,
      counts
        .filter(([count], place) => count && place > 0)
        .map(([count, heading]) => `${count} ${String(heading).toLowerCase()}`)
        .join(" · "),
    );
    machines.draw();
    waiting.draw();
    keepingFocus(() => groups.forEach((it) => it.draw(shown)));
    const isBlank = store.isLoaded && !shown.length && !store.inbox.some(itemFits);
    const blank = !hasAny ? "first" : isFiltering() ? "filtered" : "jobs";
    sync(nothing, isBlank ? [blank] : [], explainBlank);
  }

  const head = make("div", "page-head", make("div", {}, headline, summary), search);
  const page = make(
    "div",
    "page",
    head,
    machines.element,
    waiting.element,
    groups.map((it) => it.element),
    nothing,
  );
  search.addEventListener("input", () => {
    filter = search.value;
    draw();
  });
  addEventListener("keydown", (event) => handleKey(event, page, search), { signal });
  watch(signal, draw);
  return page;
}

/** @param {string} why */
function explainBlank(why) {
  if (why === "filtered")
    return empty("Nothing fits the filter", "It looks at names, states, agents and directories.");
  const start = make("a", { href: "#/new" }, "Start a session");
  if (why === "jobs") {
    const jobs = make("a", { href: "#/jobs" }, "their jobs");
    return empty(
      "No session is running",
      start,
      ". Those of jobs at rest are with ",
      jobs,
      ", and the filter finds them.",
    );
  }
  return empty(
    "No sessions yet",
    start,
    " here, or with ",
    make("code", {}, 'dogwatch run claude -m "fix the tests"'),
    ".",
  );
}

/** @param {Session} session A night of jobs leaves dozens of these. */
function isIdleJobSession({ for_job, state, attention }) {
  return for_job && ["asleep", "stopped"].includes(state) && attention !== "needs_you";
}

/** @param {Session} session A newer host may have a word that this page lacks. */
function groupOf({ attention }) {
  return GROUPS.some(([known]) => known === attention) ? attention : "trouble";
}

const isFiltering = () => filter.trim() !== "";

/** @param {Session} session */
function fieldsOf({ name, state, reason, agent, cwd, pull_request }) {
  return [name, state, reason ?? "", agent, cwd, pull_request];
}

/** @param {InboxItem} item A card stands in for its session's row, so it fits whatever that would. */
function itemFits(item) {
  const [session, job] = [sessionOf(item), store.jobs.get(item.job ?? "")];
  return fits([
    item.session,
    item.kind,
    item.detail,
    item.directory ?? "",
    ...(session ? fieldsOf(session) : []),
    ...(job ? [job.state, job.agent, job.repository, job.batch] : []),
  ]);
}

/** @param {string[]} fields */
function fits(fields) {
  const whole = fields
    .flatMap((field) => [field, words(field)])
    .join(" ")
    .toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => whole.includes(word));
}

/**
 * @param {string} attention
 * @param {string} heading
 */
function group(attention, heading) {
  const [count, rows] = [make("span", "faint"), make("div", "rows")];
  const title = make("summary", {}, make("h2", {}, heading, " ", count));
  const element = make(
    "details",
    { class: "group", open: !closed.has(attention), "data-group": attention },
    title,
    rows,
  );
  title.addEventListener("click", () => (element.open ? closed.add(attention) : closed.delete(attention)));
  let drawnFor = "";
  /** @param {Session[]} sessions */
  function draw(sessions) {
    const members = sessions.filter((session) => groupOf(session) === attention);
    // What a filter finds is never folded away.
    if (drawnFor !== filter) element.open = isFiltering() || !closed.has(attention);
    drawnFor = filter;
    element.hidden = members.length === 0;
    fill(count, members.length);
    sync(rows, members, row);
  }
  return { element, draw };
}

/** @param {Session} session */
function row(session) {
  const detail = !["stopped", "asleep"].includes(session.state) && session.detail?.slice(0, 300);
  return make(
    "a",
    { class: "row", href: `#/session/${session.id}`, "data-place": session.id, "data-stale": session.stale },
    make("span", { class: "name", title: session.name }, session.name),
    chip(session),
    make("span", "note", tags(session), detail || doing(session)),
    contextShare(session),
    make("span", "where", directory(session.cwd), make("span", "agent", session.agent)),
    age(session.since),
  );
}

/**
 * `/` goes to the filter. Enter and Down leave it for the first result, and Esc clears and leaves it.
 * j and k go from row to row, and so do the arrows once a row has the focus.
 * @param {KeyboardEvent} event
 * @param {HTMLElement} page
 * @param {HTMLInputElement} search
 */
function handleKey(event, page, search) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const stops = /** @type {HTMLElement[]} */ ([...page.querySelectorAll(".card h3 a, [open] a.row")]);
  const place = stops.findIndex((stop) => stop === target);
  if (target === search) {
    if (!["Enter", "ArrowDown", "Escape"].includes(key)) return;
    search.blur();
    if (key === "Escape") {
      search.value = "";
      search.dispatchEvent(new Event("input"));
    } else goTo(stops[0]);
  } else if (target instanceof Element && target.matches("input, textarea, select")) return;
  else if (key === "/" || (key === "ArrowUp" && place === 0)) search.focus();
  else if (key === "j" || (key === "ArrowDown" && place >= 0)) goTo(stops[place + 1]);
  else if (key === "k" || (key === "ArrowUp" && place >= 0)) goTo(stops[Math.max(0, place - 1)]);
  else return;
  event.preventDefault();
}

/** @param {HTMLElement | undefined} stop */
function goTo(stop) {
  stop?.focus({ preventScroll: true });
  // The whole card if it fits, and in any case its heading.
  [stop?.closest(".card"), stop].forEach((it) => it?.scrollIntoView({ block: "nearest" }));
}
