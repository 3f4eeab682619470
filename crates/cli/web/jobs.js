// The board: every job in the column of its state, with what it builds on and why it waits.

import { changeCounts } from "./diff.js";
import { empty, fill, keepingFocus, make, sync, withCode } from "./dom.js";
import {
  age,
  chip,
  clock,
  counted,
  directory,
  jobHref,
  money,
  tokens,
  withoutColours,
  words,
} from "./format.js";
import { icon } from "./icons.js";
import { store, watch } from "./store.js";

/** @import { Batch, Job } from "./types.js" */

/** @type {[heading: string, states: string[]][]} */
const COLUMNS = [
  ["Needs you", ["needs_you"]],
  ["Ready", ["ready"]],
  ["Under way", ["running", "checking", "reviewing"]],
  ["Waiting", ["waiting", "held"]],
  ["Closed", ["accepted", "cancelled"]],
];
const [WAITING, CLOSED] = [3, 4];
const AT_FIRST = 50;
const MOST_NAMED = 6;

/** @type {import("./types.js").View} */
export function jobs(signal) {
  const [batches, nothing] = [make("ul", "batches"), make("div")];
  const columns = COLUMNS.map(([heading], place) => column(heading, place !== CLOSED));
  watch(signal, (update) => {
    if (update && !update.whole && !update.jobs.length && !update.removed_jobs.length && !update.batches)
      return;
    // A state that only a newer host knows is still shown.
    const placeOf = (/** @type {Job} */ job) => {
      const place = COLUMNS.findIndex(([, states]) => states.includes(job.state));
      return place < 0 ? WAITING : place;
    };
    const all = Map.groupBy(store.jobs.values(), placeOf);
    all.get(CLOSED)?.sort((a, b) => Date.parse(b.since) - Date.parse(a.since));
    keepingFocus(() => columns.forEach((it, place) => it.draw(all.get(place) ?? [])));
    sync(batches, store.batches, batchLine);
    const advice =
      "A job is a task that an agent does in a worktree of its own, and that is checked before you see it.";
    fill(nothing, store.isLoaded && store.jobs.size === 0 && empty("No jobs yet", advice));
  });
  const add = make("a", { class: "button primary", href: "#/new/jobs" }, "Add jobs");
  const elements = columns.map((it) => it.element);
  const board = make("div", "board", elements.slice(0, CLOSED));
  return make(
    "div",
    "page",
    make("div", "page-head", make("h1", {}, "Jobs"), add),
    batches,
    board,
    elements[CLOSED],
    nothing,
  );
}

/**
 * @param {string} heading
 * @param {boolean} open
 */
function column(heading, open) {
  const [count, cards] = [make("span", "faint"), make("ul", "job-cards")];
  const more = make("button", { type: "button", class: "quiet" }, "Show all");
  const title = make("summary", {}, make("h2", {}, heading, " ", count));
  const element = make("details", { class: "group", open, "data-column": heading }, title, cards, more);
  let [most, members] = [AT_FIRST, /** @type {Job[]} */ ([])];
  /** @param {Job[]} jobs */
  function draw(jobs) {
    members = jobs;
    [element.hidden, more.hidden] = [jobs.length === 0, jobs.length <= most];
    fill(count, jobs.length);
    const shown = jobs.slice(0, most).map((job) => ({
      job,
      others: job.after.map((it) => store.jobs.get(it)?.state),
      batches: store.batches.length > 1,
    }));
    sync(cards, shown, ({ job, batches }) => card(job, batches));
  }
  more.addEventListener("click", () => ((most = Infinity), draw(members)));
  return { element, draw };
}

/**
 * @param {Job} job
 * @param {boolean} namesBatch
 */
function card(job, namesBatch) {
  const name = make("a", { href: jobHref(job.name), "data-place": `job ${job.name}` }, job.name);
  const isExplained = !["ready", "accepted", "cancelled"].includes(job.state);
  return make(
    "li",
    { class: "job-card", "data-job": job.name, "data-state": job.state },
    make("header", {}, make("h3", {}, name), age(job.since)),
    make("p", "job-title", job.title),
    make("p", "job-facts", jobChip(job), jobTags(job), namesBatch && make("span", "tag", job.batch)),
    isExplained && make("p", "job-why", jobDetail(job)),
    relatives("After", job.after),
  );
}

/** @param {Job} job */
export function jobDetail({ detail }) {
  return withCode(withoutColours(detail).replaceAll("(needs_you)", "(needs you)"));
}

/** @param {Job} job Why it waits takes a sentence, which is shown beside this. */
export function jobChip({ state, reason }) {
  return chip({ state, reason: state === "waiting" ? null : reason });
}

/** @param {Job} job */
export function jobTags({ diff, flags, rounds, stale }) {
  return [
    diff &&
      diff.files > 0 &&
      make(
        "span",
        "faint",
        `${counted(diff.files, "file")} `,
        changeCounts({ added: diff.insertions, removed: diff.deletions }),
      ),
    rounds > 0 && make("span", "tag", counted(rounds, "round")),
    stale && make("span", "tag", "stale"),
    ...flags.map((flag) => make("span", "tag flag", words(flag))),
  ];
}

/**
 * Other jobs, each with the shape of its state.
 * @param {string} label
 * @param {string[]} names
 */
export function relatives(label, names, most = MOST_NAMED) {
  const links = names.slice(0, most).map((name) => {
    const state = store.jobs.get(name)?.state ?? "accepted";
    const given = { href: jobHref(name), "data-state": state, "aria-label": `${name}, ${words(state)}` };
    return make("a", given, icon(state), name);
  });
  const rest = names.length - links.length;
  return (
    links.length > 0 &&
    make("p", "relatives", make("span", "faint", label), links, rest > 0 && `and ${rest} more`)
  );
}

/** @param {Batch} batch */
function batchLine({ name, repository, target, parallel, usage, max_tokens, max_cost_usd, stop_at }) {
  const used = usage.input_tokens + usage.output_tokens;
  const facts = [
    target && `into ${target}`,
    `${parallel} at a time`,
    `${tokens(used)}${max_tokens ? ` of ${tokens(max_tokens)}` : ""} tokens`,
    max_cost_usd ? `${money(usage.cost_usd ?? 0)} of ${money(max_cost_usd)}` : money(usage.cost_usd),
    stop_at && `stops at ${clock(stop_at)}`,
  ];
  return make(
    "li",
    "faint",
    make("b", {}, name),
    " in ",
    directory(repository),
    ` · ${facts.filter(Boolean).join(" · ")}`,
  );
}
