// One job: its changes, its evidence, and what a person can decide about it.

import { changes, reviewButton } from "./changes.js";
import { action } from "./controls.js";
import { empty, fill, keepingFocus, make, scrollable, sync, withCode } from "./dom.js";
import { age, chip, jobHref, money, sessionHref, tokens, withoutColours, words } from "./format.js";
import { inbox, isOfJob } from "./inbox.js";
import { jobChip, jobDetail, jobTags, relatives } from "./jobs.js";
import { menu } from "./menu.js";
import { acceptJob, batchOf, jobPath, mayRetry, offerMerge, orderJob, retryJob } from "./operations.js";
import { keepReading, sessionNamed, store, tellIn, watch } from "./store.js";
import { actionsIn, buttonsFor } from "./suggestions.js";
import { tabs, whileItExists } from "./subject.js";

/** @import { Job, JobDetails, View } from "./types.js" */

/** @type {Record<string, (job: JobDetails | null) => string>} */
const FLAGS = {
  unchecked: () => "No check has run on it.",
  no_changes: () => "It changes nothing.",
  tests_changed: (job) =>
    `It changes or removes tests that were there: ${job?.changed_tests.join(", ") ?? "…"}`,
  check_changed: (job) => `It changes what its own check runs: ${job?.changed_check.join(", ") ?? "…"}`,
};
/** A longer log starts with its end, where the failure is. */
const LOG_AT_FIRST = 50_000;

/** @type {View} */
export function job(signal, name = "", tab = "") {
  const missing = () =>
    empty(
      "There is no such job",
      "It may have been pruned. ",
      make("a", { href: "#/jobs" }, "See all jobs."),
    );
  return whileItExists(
    signal,
    () => store.jobs.get(name),
    missing,
    (signal, found) => page(signal, found, tab),
  );
}

/**
 * @param {AbortSignal} signal
 * @param {Job} first
 * @param {string} tab
 */
function page(signal, first, tab) {
  const { name } = first;
  const current = () => store.jobs.get(name) ?? first;
  const [head, flags, details] = [make("div"), make("ul", "flags"), make("div", "panel why")];
  const cards = inbox((item) => item.job === name && !isOfJob(item));
  const version = () => {
    const { commit, base_commit, state, check, session } = current();
    return [commit, base_commit, state, check, sessionNamed(session ?? "")?.since];
  };
  /** @type {string | null | undefined} The commit whose diff is on view. */
  let seenCommit;
  /** @type {JobDetails | null} */
  let evidence = null;
  /** @type {Record<string, () => HTMLElement>} */
  const views = {
    check: () => checkLog(signal, current, version),
    details: () => details,
    "": () =>
      changes(signal, {
        path: `${jobPath(name)}/diff`,
        version,
        to: ["accepted", "cancelled"].includes(first.state) ? null : { job: name },
        onRead() {
          const { commit } = current();
          return () => void (seenCommit = commit);
        },
      }),
  };
  const chosen = Object.hasOwn(views, tab) ? tab : "";
  const [links, decisions] = [make("div"), decisionBar(signal, current, () => seenCommit)];
  watch(signal, () => {
    const job = current();
    const later = [...store.jobs.values()].filter((other) => other.after.includes(name)).map((it) => it.name);
    const states = [...job.after, ...later].map((it) => store.jobs.get(it)?.state);
    sync(head, [{ job, later, states }], () => heading(job, later));
    keepingFocus(() =>
      sync(links, [job.session && sessionNamed(job.session) ? job.session : null], (session) =>
        tabs(jobHref(name, chosen), [
          ["Changes", jobHref(name)],
          ["Check", jobHref(name, "check")],
          ["Details", jobHref(name, "details")],
          ...(session ? /** @type {[string, string][]} */ ([["Chat", sessionHref(session)]]) : []),
        ]),
      ),
    );
    cards.draw();
    drawFlags();
  });
  function drawFlags() {
    const meanings = current().flags.map((flag) => [words(flag), FLAGS[flag]?.(evidence) ?? ""]);
    sync(flags, meanings, ([flag, meaning]) => make("li", {}, make("b", {}, flag), `. ${meaning}`));
  }
  /** @param {JobDetails} job */
  function show(job) {
    evidence = job;
    drawFlags();
    sync(details, [job], describe);
  }
  keepReading(signal, () => jobPath(name), show, {
    matters: (update) => update.jobs.some((it) => it.name === name),
    refused: tellIn(details),
  });
  return make("div", "page job", head, flags, cards.element, links, views[chosen](), decisions);
}

/**
 * @param {Job} job
 * @param {string[]} later
 */
function heading(job, later) {
  const outward = { href: job.pull_request, target: "_blank", rel: "noreferrer" };
  return make(
    "div",
    "job-head",
    make("div", "title", make("h1", {}, job.name), jobChip(job), age(job.since)),
    make("p", "job-title", job.title),
    make("p", "job-why", jobDetail(job)),
    make(
      "p",
      "job-facts",
      jobTags({ ...job, flags: [], diff: null }),
      /^https?:\/\//.test(job.pull_request ?? "") && make("a", outward, "Pull request"),
    ),
    relatives("After", job.after, Infinity),
    relatives("Needed by", later),
  );
}

/** @param {JobDetails} job */
function describe(job) {
  const { input_tokens, output_tokens, cost_usd } = job.usage;
  const facts = {
    Agent: job.agent,
    Repository: job.repository,
    Batch: job.batch,
    Branch: job.branch,
    Commit: job.commit?.slice(0, 12),
    "Added by": job.added_by,
    Used: [`${tokens(input_tokens)} in, ${tokens(output_tokens)} out`, money(cost_usd)]
      .filter(Boolean)
      .join(", "),
  };
  const verdict = job.review && `${job.review.agent} ${job.review.approved ? "approves" : "doesn't approve"}`;
  return make(
    "div",
    {},
    job.review && [make("h2", {}, `Review: ${verdict}`), make("p", "text", job.review.text)],
    make("h2", {}, "Task"),
    make("p", "text", job.text),
    make("h2", {}, "Facts"),
    make(
      "dl",
      {},
      Object.entries(facts).flatMap(([term, value]) =>
        value ? [make("dt", {}, term), make("dd", {}, value)] : [],
      ),
    ),
  );
}

/**
 * @param {AbortSignal} signal
 * @param {() => Job} current
 * @param {() => unknown} version
 */
function checkLog(signal, current, version) {
  const [verdict, output] = [make("p", "job-facts"), make("div", "check-log")];
  let [seen, shown] = [JSON.stringify(version()), ""];
  /** @param {{ text: string, truncated: boolean }} log */
  function show({ text, truncated }, isWhole = false) {
    if (text && text === shown && !isWhole) return;
    shown = text;
    const from = isWhole ? 0 : Math.max(0, text.lastIndexOf("\n", text.length - LOG_AT_FIRST));
    const onclick = () => show({ text, truncated }, true);
    const log = make(
      "pre",
      scrollable("The check's output"),
      withoutColours(text.slice(from)).trim() || "It printed nothing.",
    );
    fill(
      output,
      from > 0
        ? make("button", { type: "button", onclick }, "Show the start too")
        : truncated && make("p", "faint", "Its start is over the limit, and is left out."),
      log,
    );
    if (!isWhole) log.scrollTop = log.scrollHeight;
  }
  const read = keepReading(signal, () => `${jobPath(current().name)}/log`, show, {
    matters: () => seen !== (seen = JSON.stringify(version())),
    refused: ({ message }) => ((shown = ""), fill(output, make("p", "faint", withCode(message)))),
  });
  const refresh = make("button", { type: "button", class: "quiet", onclick: read }, "Refresh");
  watch(signal, () => {
    const { result, command, commit, exit_code } = current().check;
    const facts = [exit_code && `exit code ${exit_code}`, commit && `on ${commit.slice(0, 7)}`]
      .filter(Boolean)
      .join(", ");
    sync(verdict, [[result, command, facts]], () =>
      make("span", {}, chip({ state: result }), " ", command && make("code", {}, command), ` ${facts}`),
    );
  });
  return make("div", "panel", make("div", "changes-head", verdict, refresh), output);
}

/**
 * Stays at the foot of the screen, however long the diff.
 * @param {AbortSignal} signal
 * @param {() => Job} current
 * @param {() => string | null | undefined} seenCommit
 */
function decisionBar(signal, current, seenCommit) {
  const { name } = current();
  const [main, review, more] = [
    make("div", "main-decision"),
    reviewButton(signal, { job: name }),
    menu("More actions"),
  ];
  /** @type {Record<string, () => unknown>} */
  const works = {
    Accept: () => acceptJob(name, false, seenCommit()),
    Release: () => orderJob(name, "release"),
    Retry: () => retryJob(name),
    "Open a pull request": () => acceptJob(name, true, seenCommit()),
    "Merge your branch in": () => offerMerge(name),
    Hold: () => orderJob(name, "hold"),
    "Cancel the job": () => orderJob(name, "cancel"),
  };
  const element = make("div", "decisions", more.element, review, main);
  watch(signal, () => {
    const { state, reason, stale, next_parts } = current();
    const is = (/** @type {string[]} */ ...states) => states.includes(state);
    const suggested = actionsIn(next_parts).filter(
      (it) => it.kind.startsWith("raise_") || it.kind === "auto_on",
    );
    const offered = {
      Accept:
        is("ready") || (is("needs_you") && ["no_changes", "objection", "no_verdict"].includes(reason ?? "")),
      Release: is("held"),
      Retry: mayRetry(current()),
      "Open a pull request": is("ready"),
      "Merge your branch in":
        (is("ready") || (is("needs_you") && mayRetry(current()))) && Boolean(batchOf(name)?.target),
      Hold: is("waiting", "running"),
      "Cancel the job": !is("accepted", "cancelled"),
    };
    const labels = Object.entries(offered).flatMap(([label, isOffered]) => (isOffered ? [label] : []));
    const first =
      !suggested.length && ["Accept", "Release", "Retry"].includes(labels[0]) ? labels.splice(0, 1) : [];
    sync(main, [...suggested.slice(0, 1), ...first], (it) =>
      typeof it === "string" ? action(it, works[it], "primary") : primary(buttonsFor([it], name)[0]),
    );
    sync(more.list, labels, (label) => action(label, works[label]));
    [more.element.hidden, review.hidden, element.hidden] = [
      !labels.length,
      is("accepted", "cancelled"),
      stale || is("accepted"),
    ];
  });
  return element;
}

/** @param {HTMLElement} button */
function primary(button) {
  button.classList.add("primary");
  return button;
}
