// What can be done to a session or a job, each with the question that is asked first.

import { request } from "./api.js";
import { reviewOf } from "./comments.js";
import { toast } from "./controls.js";
import { labelled, openDialog } from "./dialog.js";
import { make, scrollable, withCode } from "./dom.js";
import { counted, money, tokens, withoutColours } from "./format.js";
import { sessionNamed, store } from "./store.js";

/** @import { Job, JobDetails, Message, Usage } from "./types.js" */
/** @typedef {{ unit: string, scale: number, step: string, used?: (usage: Usage) => number }} Measure */

/** @type {Record<string, Measure>} By the field of a cap. */
const MEASURES = {
  max_tokens: { unit: "tokens", scale: 1, step: "1", used: (it) => it.input_tokens + it.output_tokens },
  max_cost_usd: { unit: "dollars", scale: 1, step: "any", used: (it) => it.cost_usd ?? 0 },
  max_memory: { unit: "MiB", scale: 1 << 20, step: "1" },
};

const ADVICE_TO_MERGE = /`dogwatch job retry \S+ --base .*? sort out/;

/** @param {string} name */
export const sessionPath = (name) => `/sessions/${encodeURIComponent(sessionNamed(name)?.id ?? name)}`;
/** @param {string} name */
export const jobPath = (name) => `/jobs/${encodeURIComponent(name)}`;

/**
 * @param {string} name
 * @param {"interrupt" | "stop" | "resume" | "restart" | "sleep" | "adopt"} verb
 */
export function control(name, verb) {
  const isHarsh = ["stop", "restart"].includes(verb) && sessionNamed(name)?.pid;
  const path = `${sessionPath(name)}/${verb}`;
  if (isHarsh && !confirm(`${verb === "stop" ? "Stop" : "Restart"} ${name}? Its running tools are ended.`))
    return;
  return request("POST", path);
}

/**
 * @param {string} name
 * @param {object} body
 */
export function changeSession(name, body) {
  return request("PATCH", sessionPath(name), { body });
}

/** @param {string} name */
export async function refreshEnvironment(name) {
  const [path, host] = [`/page${sessionPath(name)}/refresh-env`, name.split("@")[1]];
  const { environment } = await request("GET", "/page/launch-choices", { host });
  return confirm(`Start ${name} again with the environment of ${environment}?`) && request("POST", path);
}

/**
 * @param {string} name
 * @param {{ force?: boolean, stop?: boolean }} how
 */
export async function removeSession(name, { force = false, stop = false }) {
  const path = `${sessionPath(name)}?force=${force}&stop=${stop}`;
  if (!confirm(`Remove ${name}?${force ? " The work in its worktree is saved under a git ref first." : ""}`))
    return;
  const { removal } = await request("DELETE", path);
  toast(`Removed ${name}${removal?.saved_as ? `. Its work is saved as ${removal.saved_as}` : ""}`, "done");
}

/**
 * Its key is made from the first message's id, so it goes out once more and no more.
 * @param {string} name
 * @param {string} id
 * @param {boolean} mayHaveArrived
 */
export async function resendMessage(name, id, mayHaveArrived) {
  const path = `/messages/${encodeURIComponent(id)}`;
  /** @type {Message} */
  const { text, attachments } = await request("GET", path);
  if (mayHaveArrived && !confirm("The agent may have this message already. Send it again?")) return;
  const body = {
    text,
    key: `again-${id}`,
    attachments: attachments?.length ? attachments.map((it) => it.id) : undefined,
  };
  await request("POST", `${sessionPath(name)}/messages`, { body });
  await request("DELETE", path);
}

/**
 * @param {string} name
 * @param {"max_tokens" | "max_cost_usd" | "max_memory"} field
 */
export function raiseSessionCap(name, field) {
  const session = sessionNamed(name);
  askForCap(`Raise the cap of ${name}`, field, session?.[field], session?.usage, async (amount) => {
    await changeSession(name, { [field]: amount });
    await control(name, "resume");
  });
}

/**
 * @param {string} name
 * @param {"max_tokens" | "max_cost_usd"} field
 */
export async function raiseJobCap(name, field) {
  /** @type {JobDetails} */
  const { caps, usage } = await request("GET", jobPath(name));
  askForCap(`Raise the budget of ${name}`, field, caps[field], usage, (it) =>
    orderJob(name, "retry", { [field]: it }),
  );
}

/**
 * @param {string} name of one of its jobs
 * @param {"max_tokens" | "max_cost_usd"} field
 */
export function raiseBatchCap(name, field) {
  const batch = batchOf(name);
  askForCap("Raise the batch's budget", field, batch?.[field], batch?.usage, (amount) =>
    orderJob(name, "retry", { [field.replace("max", "batch")]: amount }),
  );
}

/**
 * @param {string} title
 * @param {string} field
 * @param {number | null | undefined} cap
 * @param {Usage | undefined} usage
 * @param {(amount: number) => Promise<unknown>} work
 */
function askForCap(title, field, cap, usage, work) {
  const { unit, scale, step, used } = MEASURES[field];
  const [now, spent] = [(cap ?? 0) / scale, usage && used?.(usage)];
  /** @param {number} amount */
  const written = (amount) => (unit === "dollars" ? money(amount) : `${tokens(amount)} ${unit}`);
  const least = Math.max(now, spent ?? 0);
  const value = least && (step === "1" ? Math.ceil(2 * least) : Math.ceil(200 * least) / 100);
  const box = make("input", {
    type: "number",
    inputmode: "decimal",
    required: true,
    min: 0,
    step,
    value: value || null,
  });
  const facts = [
    now > 0 && `It is ${written(now)} now.`,
    spent && `So far ${written(spent)} have been used.`,
  ];
  const content = [
    make("p", "faint", facts.filter(Boolean).join(" ")),
    labelled(`New limit, in ${unit}`, box),
  ];
  openDialog(title, content, "Raise it and go on", () => {
    if (box.valueAsNumber <= least) throw new Error(`it must be more than ${written(least)}`);
    return work(box.valueAsNumber * scale);
  });
}

/** @param {string} name of a job */
export function batchOf(name) {
  const job = store.jobs.get(name);
  return store.batches.find((batch) => batch.name === job?.batch && batch.repository === job.repository);
}

/**
 * @param {string} name
 * @param {"retry" | "hold" | "release" | "cancel"} order
 * @param {object} [more]
 */
export async function orderJob(name, order, more = {}) {
  if (order === "cancel" && !confirm(`Cancel ${name}? Its agent is stopped, and its branch is kept.`)) return;
  await request("POST", "/job-orders", { body: { control: order, jobs: [name], ...more } });
}

/**
 * Not while its agent waits for an answer, which a retry would throw away, nor without more budget.
 * @param {Job} job
 */
export function mayRetry({ state, reason }) {
  if (state === "waiting") return ["time", "base_failing"].includes(reason ?? "");
  return (
    state === "cancelled" ||
    (state === "needs_you" && !["permission", "question", "budget"].includes(reason ?? ""))
  );
}

/**
 * Where the check fails on the base, trying the same again rarely helps.
 * @param {string} name
 */
export function retryJob(name) {
  const job = store.jobs.get(name);
  if (job?.reason !== "base_failing") return orderJob(name, "retry");
  const plain = { autocapitalize: "off", spellcheck: "false" };
  const [base, check] = [make("input", plain), make("input", { ...plain, placeholder: job.check.command })];
  const fields = [
    labelled("A later commit or branch to build on (optional)", base),
    labelled("Another check (optional)", check),
  ];
  openDialog(`Retry ${name}`, fields, "Retry", () =>
    orderJob(name, "retry", { base: base.value.trim() || null, check: check.value.trim() || null }),
  );
}

/**
 * @param {string} name
 * @param {boolean} pr
 * @param {string | null} [seenCommit] The daemon refuses if the job has moved on from it.
 */
export async function acceptJob(name, pr = false, seenCommit = undefined) {
  const [job, { length }] = [store.jobs.get(name), reviewOf({ job: name }).comments];
  const earlier = job?.after.filter((other) => store.jobs.get(other)?.state === "ready") ?? [];
  const what = earlier.length ? `${name} and what it builds on (${earlier.join(", ")})` : name;
  const question = [
    pr
      ? `Push ${what}, and open a pull request?`
      : `Merge ${what} into ${batchOf(name)?.target ?? "your branch"}?`,
    job?.flags.length && `It has the flags ${job.flags.join(", ")}.`,
    length && `${counted(length, "comment")} of yours won't be sent.`,
  ];
  if (!confirm(question.filter(Boolean).join(" "))) return;
  /** @type {{ jobs: Job[], into: string[], failures: string[] }} */
  const { jobs, into, failures } = await request("POST", "/page/job-acceptances", {
    body: { jobs: [name], pr, commit: seenCommit ?? job?.commit },
  });
  if (failures.length) return explainFailure(name, failures.join("\n"));
  const [names, branches] = [jobs.map((it) => it.name).join(", "), into.join(" and ")];
  const isEmpty = jobs.every((it) => it.flags.includes("no_changes"));
  const merged = isEmpty ? `Accepted ${names}, with nothing to merge` : `Merged ${names} into ${branches}`;
  toast(pr ? `Proposed ${names} for ${branches}` : merged, "done");
}

/**
 * @param {string} name of the job that wasn't accepted
 * @param {string} failure If the person's branch is what stands in the way, it has the command for that.
 */
function explainFailure(name, failure) {
  const [why, log] = failure.split(ADVICE_TO_MERGE);
  if (log === undefined) throw new Error(failure);
  const content = [
    make("p", "text", withCode(why)),
    log.trim() !== "" &&
      make("pre", { class: "output", ...scrollable("Output") }, withoutColours(log.trim())),
  ];
  offerMerge(name, content);
}

/**
 * @param {string} name of one of the batch's jobs
 * @param {import("./dom.js").Child[]} [reason]
 */
export function offerMerge(name, reason = []) {
  const base = batchOf(name)?.target;
  const effect = `The batch's jobs will build on ${base} as it is now. They are checked again, and conflicts go back to their agents.`;
  openDialog(`Merge ${base} into the batch`, [...reason, make("p", "faint", effect)], "Merge", () =>
    orderJob(name, "retry", { base }),
  );
}
