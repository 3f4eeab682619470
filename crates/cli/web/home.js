// Who needs you, and then everyone else by the attention that they need.

import { empty, fill, keepingFocus, make, sync } from "./dom.js";
import { age, chip, counted, directory, tags, words } from "./format.js";
import { hosts } from "./hosts.js";
import { icon } from "./icons.js";
import { inbox } from "./inbox.js";
import { store, watch } from "./store.js";

/** @import { Session } from "./types.js" */

const GROUPS = [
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
    value: filter,
  });
  const waiting = inbox((item) => fits([item.session, item.kind, item.detail]));
  const machines = hosts();
  const groups = GROUPS.map(([attention, heading]) => group(attention, heading));

  function draw() {
    const all = [...store.sessions.values()].sort((a, b) => byName(a.name, b.name));
    const shown = all.filter((it) =>
      fits([it.name, it.state, it.reason ?? "", it.agent, it.cwd, it.pull_request]),
    );
    const hasAny = all.length + store.inbox.length > 0;
    head.hidden = !hasAny;
    fill(
      headline,
      store.inbox.length
        ? `${counted(store.inbox.length, "thing needs", "things need")} you`
        : [icon("check"), "Nothing needs you"],
    );
    const counts = GROUPS.map(([attention, heading]) => [
      all.filter((it) => it.attention === attention).length,
      heading,
    ]);
    fill(
      summary,
      counts
        .filter(([count]) => count)
        .map(([count, heading]) => `${count} ${String(heading).toLowerCase()}`)
        .join(" · "),
    );
    machines.draw();
    waiting.draw();
    keepingFocus(() => groups.forEach((it) => it.draw(shown)));
    fill(
      nothing,
      store.isLoaded &&
        !hasAny &&
        empty(
          "No sessions yet",
          "Start one with ",
          make("code", {}, 'dogwatch run claude -m "fix the tests"'),
          " and it appears here.",
        ),
      hasAny &&
        !shown.length &&
        !waiting.element.children.length &&
        empty("Nothing fits the filter", "It looks at names, states, agents and directories."),
    );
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
  element.addEventListener("toggle", () => (element.open ? closed.delete(attention) : closed.add(attention)));
  /** @param {Session[]} sessions */
  function draw(sessions) {
    const members = sessions.filter((session) => session.attention === attention);
    element.hidden = members.length === 0;
    fill(count, members.length);
    sync(rows, members, row);
  }
  return { element, draw };
}

/** @param {Session} session */
function row(session) {
  const isExplained = !["stopped", "asleep"].includes(session.state);
  return make(
    "a",
    { class: "row", href: `#/session/${session.id}`, "data-place": session.id, "data-stale": session.stale },
    make("span", { class: "name", title: session.name }, session.name),
    chip(session),
    make("span", "note", tags(session), isExplained && session.detail?.slice(0, 300)),
    make("span", "where", directory(session.cwd), make("span", "agent", session.agent)),
    age(session.since),
  );
}

/**
 * `/` goes to the filter, and j and k go from row to row.
 * @param {KeyboardEvent} event
 * @param {HTMLElement} page
 * @param {HTMLElement} search
 */
function handleKey(event, page, search) {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !["/", "j", "k"].includes(event.key))
    return;
  event.preventDefault();
  const stops = /** @type {HTMLElement[]} */ ([...page.querySelectorAll(".card h3 a, [open] a.row")]);
  const place = stops.findIndex((stop) => stop === document.activeElement);
  (event.key === "/" ? search : stops[Math.max(0, place + (event.key === "j" ? 1 : -1))])?.focus();
}
