// A person's comments on a diff, kept until they go back to the agent as one message.

import { pendingAct, randomKey, request } from "./api.js";
import { attempt, toast } from "./controls.js";
import { labelled, openDialog } from "./dialog.js";
import { inert, make } from "./dom.js";
import { draft, draftsUnder } from "./drafts.js";
import { counted, withoutColours } from "./format.js";
import { send } from "./outbox.js";
import { store } from "./store.js";

/** @typedef {{ id: string, path: string, kind: string, number: number | null, code: string, around: string, text: string }} Comment */
/** @typedef {{ job: string } | { session: string }} Recipient A job by its name, or a session by its id. */
/** @typedef {{ comments: Comment[], note: string }} Review */

/** Has `input` when one is typed in, and `change` when some have been sent. */
export const commentChanges = new EventTarget();

/** @param {Recipient} to */
export function reviewName(to) {
  return "job" in to ? `review/job/${to.job}` : `review/session/${to.session}`;
}

/**
 * @param {Recipient} to
 * @returns {Review}
 */
export function reviewOf(to) {
  return draft(reviewName(to)).get() ?? { comments: [], note: "" };
}

/**
 * One without text is deleted.
 * @param {Recipient} to
 * @param {Comment} comment
 */
export function saveComment(to, comment) {
  const { comments, note } = reviewOf(to);
  const others = comments.filter(({ id }) => id !== comment.id);
  const all = comment.text.trim() ? [...others, comment] : others;
  all.sort((a, b) => a.path.localeCompare(b.path) || (a.number ?? 0) - (b.number ?? 0));
  draft(reviewName(to)).set({ comments: all, note });
}

/** A later job can have the same name. */
export function dropReviewsOfAcceptedJobs() {
  for (const { name, clear } of draftsUnder("review/job/")) {
    const job = name.split("/")[2];
    const state = store.jobs.get(job)?.state ?? (job.includes("@") ? "unknown" : "accepted");
    if (state === "accepted") clear();
  }
}

/** @param {Comment} comment */
export function placeOf({ path, number, kind }) {
  return `${path}${number === null ? "" : `:${number}`}${kind === "-" ? " (removed line)" : ""}`;
}

/**
 * Shows all that would be sent, with room for words about the whole.
 * @param {Recipient} to
 */
export function openReview(to) {
  const { comments, note } = reviewOf(to);
  const box = make("textarea", { rows: 3, required: comments.length === 0 });
  box.value = note;
  box.addEventListener("input", () => draft(reviewName(to)).set({ ...reviewOf(to), note: box.value }));
  const items = comments.map((it) =>
    make("li", {}, make("code", {}, placeOf(it)), make("p", "text", it.text)),
  );
  const job = "job" in to ? store.jobs.get(to.job) : undefined;
  const isReply = job?.reason === "blocked" && !items.length;
  const content = [
    isReply && make("p", "text faint", withoutColours(job.detail)),
    items.length > 0 && make("ul", "review-list", items),
    labelled(items.length ? "Anything else (optional)" : isReply ? "Your reply" : "What should change?", box),
  ];
  const title = items.length
    ? `Send ${counted(items.length, "comment")}`
    : isReply
      ? `Reply to ${job.name}`
      : "Request changes";
  const dialog = openDialog(title, content, "Send to the agent", () =>
    submit(to, { comments, note: box.value }),
  );
  void resumeReview(to)?.then(() => dialog.close());
}

/**
 * Sees through a revision that was sent before a reload.
 * @param {Recipient} to
 */
export function resumeReview(to) {
  const earlier = pendingAct(reviewName(to));
  return earlier && attempt(() => finish(to, earlier));
}

/**
 * @param {Recipient} to
 * @param {Review} review
 */
async function submit(to, review) {
  const text = asMessage(review);
  if (!text) throw new Error("write what should change first");
  if ("session" in to) {
    send(to.session, text, []);
    forget(to, review);
    location.hash = `#/session/${to.session}`;
    return;
  }
  const [slot, sent] = [reviewName(to), draft(`${reviewName(to)}/sent`)];
  if (pendingAct(slot)) throw new Error("the last review is still on its way");
  // The last try may have arrived after all, and the daemon takes a key only once.
  // Not by its text, since the agent's work on it can renumber the lines.
  const said = [review.note, ...review.comments.map((it) => `${it.id} ${it.text}`).sort()];
  const gist = said.join(" ").trim().split(/\s+/).join(" ");
  const key = sent.get()?.gist === gist ? sent.get().key : randomKey();
  sent.set({ ...review, gist, key });
  await finish(
    to,
    request("POST", `/jobs/${encodeURIComponent(to.job)}/revisions`, { body: { text, key }, slot }),
  );
}

/**
 * @param {Recipient} to
 * @param {Promise<import("./types.js").Job>} revision
 */
async function finish(to, revision) {
  const { name } = await revision;
  const sent = draft(`${reviewName(to)}/sent`);
  if (sent.get()) forget(to, sent.get());
  sent.clear();
  toast(`Sent back to ${name}`, "done");
}

/**
 * What was written since stays.
 * @param {Recipient} to
 * @param {Review} sent
 */
function forget(to, sent) {
  const { comments, note } = reviewOf(to);
  const isSent = (/** @type {Comment} */ one) =>
    sent.comments.some((it) => it.id === one.id && it.text === one.text);
  draft(reviewName(to)).set({
    comments: comments.filter((it) => !isSent(it)),
    note: note === sent.note ? "" : note,
  });
  commentChanges.dispatchEvent(new Event("change"));
}

/** @param {Review} review */
function asMessage({ comments, note }) {
  const paragraphs = comments.map(
    (it) => `${quoted(placeOf(it))}\n> ${quoted(it.code.trim())}\n${it.text.trim()}`,
  );
  const heading =
    comments.length > 0 && "Comments on lines of your changes, each under the line that it is about:";
  return [note.trim(), heading, ...paragraphs].filter(Boolean).join("\n\n");
}

/**
 * The agent wrote this, and it goes out as the person's words. An `@path` in those attaches that file unasked.
 * @param {string} text
 */
function quoted(text) {
  return inert(text)
    .replaceAll("\n", " ")
    .replace(/(?<!\w)@/g, "\\@");
}
