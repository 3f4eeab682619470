// The changes of a job or a session, where a tap on a line starts a comment.

import { randomKey } from "./api.js";
import {
  commentChanges,
  openReview,
  placeOf,
  resumeReview,
  reviewName,
  reviewOf,
  saveComment,
} from "./comments.js";
import { changeCounts, fileView, lineOf } from "./diff.js";
import { empty, fill, inert, make, sync, withCode } from "./dom.js";
import { watchDrafts } from "./drafts.js";
import { counted } from "./format.js";
import { icon } from "./icons.js";
import { parsePatch } from "./patch.js";
import { keepReading, store, watch } from "./store.js";

/** @import { Comment, Recipient } from "./comments.js" */
/** @import { ChangedFile } from "./patch.js" */

/** Files past this many lines start closed. */
const MOST_OPEN_LINES = 10_000;
/** So much of its line is kept with a comment, to find it again and to quote it. */
const LONGEST_CODE = 300;
const GENERATED = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum|[^/]*\.(lock|min\.js|map))$/;

/**
 * @param {AbortSignal} signal
 * @param {object} source
 * @param {string} source.path the route of the diff
 * @param {() => unknown} source.version changes when the diff may have
 * @param {Recipient | null} source.to who takes comments, if anyone
 * @param {() => () => void} [source.onRead] called as a read begins. What it returns is called once that diff is on view.
 */
export function changes(signal, { path, version, to, onRead = () => () => {} }) {
  const [summary, list, strays] = [
    make("p", "faint", "Reading the changes…"),
    make("div", "diff"),
    make("div", "strays"),
  ];
  const [refresh, nothing] = [make("button", { type: "button", class: "quiet" }, "Refresh"), make("div")];
  const element = make(
    "div",
    "changes",
    make("div", "changes-head", summary, refresh),
    strays,
    list,
    nothing,
  );
  let [shown, seen] = [/** @type {string | null} */ (null), JSON.stringify(version())];
  /** @type {(() => void) | null} A new diff waits while a comment is being typed. */
  let deferred = null;
  let whenShown = () => {};

  /** @param {{ text: string, truncated: boolean, base?: string }} diff */
  function show(diff, onShown = whenShown) {
    deferred = document.activeElement?.closest(".comment") ? () => show(diff, onShown) : null;
    if (deferred) return;
    onShown();
    if (diff.text === shown) return;
    shown = diff.text;
    const files = parsePatch(diff.text);
    const sum = (/** @type {"added" | "removed"} */ field) => files.reduce((all, it) => all + it[field], 0);
    fill(
      summary,
      files.length > 0 && [
        counted(files.length, "file"),
        " ",
        changeCounts({ added: sum("added"), removed: sum("removed") }),
      ],
      files.length > 0 && diff.base && ` since ${diff.base}`,
      files.length > 0 && to && ". Tap a line to comment.",
      diff.truncated && make("b", "problem", " This is only the start: the diff is over the limit of 4 MiB."),
    );
    fill(
      nothing,
      files.length === 0 &&
        empty("No changes", diff.base ? `Nothing differs from ${diff.base}.` : "Its changes appear here."),
    );
    let room = MOST_OPEN_LINES;
    sync(list, files, (file) => {
      const size = file.hunks.reduce((all, hunk) => all + hunk.lines.length, 0);
      const hasComments = to && reviewOf(to).comments.some((it) => it.path === file.path);
      const isOpen = Boolean(hasComments) || (size <= room && !GENERATED.test(file.path));
      room -= isOpen ? size : 0;
      return fileView(file, isOpen, (body) => to && takeComments(body, file, to));
    });
    // Only for a new diff, or two tabs with different ones would renumber them in turns.
    placeComments().forEach((moved) => to && saveComment(to, moved));
  }

  /** Returns those whose lines have new numbers. */
  function placeComments() {
    if (!to || shown === null) return [];
    element.querySelectorAll(".comment").forEach((it) => it.remove());
    return reviewOf(to).comments.flatMap((comment) => {
      const file = list.querySelector(`[data-path="${CSS.escape(inert(comment.path))}"]`);
      const row = rowOf(comment, [...(file?.querySelectorAll(".line") ?? [])]);
      const placed = { ...comment, number: (row && lineOf(row)?.number) ?? comment.number };
      if (row) row.after(editor(placed, to));
      else strays.append(editor(placed, to, `${placeOf(comment)}, a line that has changed since`));
      return placed.number === comment.number ? [] : [placed];
    });
  }

  const read = keepReading(signal, () => ((whenShown = onRead()), path), show, {
    gap: 1000,
    matters: () => seen !== (seen = JSON.stringify(version())),
    refused: ({ message }) => {
      shown = null;
      fill(summary, make("span", "problem", withCode(message)));
    },
  });
  refresh.addEventListener("click", read);
  element.addEventListener("focusout", () => setTimeout(() => deferred?.()));
  if (to) {
    commentChanges.addEventListener("change", placeComments, { signal });
    watchDrafts(signal, reviewName(to), placeComments);
    void resumeReview(to);
  }
  return element;
}

/**
 * Where its line is now. A line such as `}` is known only by its neighbours.
 * @param {Comment} comment
 * @param {Element[]} rows
 * @returns {Element | undefined}
 */
function rowOf(comment, rows) {
  /** @param {number} at */
  const distance = (at) => Math.abs((lineOf(rows[at])?.number ?? 0) - (comment.number ?? 0));
  const alike = [...rows.keys()].filter(
    (at) => lineOf(rows[at])?.kind === comment.kind && codeOf(rows[at]) === comment.code,
  );
  const isTelling = alike.length === 1 && /\w/.test(comment.code);
  const same = alike.filter((at) => isTelling || aroundOf(rows, at) === comment.around);
  return rows[same.sort((a, b) => distance(a) - distance(b))[0]];
}

/** @param {Element | undefined} row */
function codeOf(row) {
  return (row && lineOf(row)?.text.slice(0, LONGEST_CODE)) ?? "";
}

/**
 * @param {Element[]} rows
 * @param {number} at
 */
function aroundOf(rows, at) {
  return `${codeOf(rows[at - 1])}\n${codeOf(rows[at + 1])}`;
}

/**
 * By a tap, or by the arrow keys and Enter.
 * @param {HTMLElement} body
 * @param {ChangedFile} file
 * @param {Recipient} to
 */
function takeComments(body, file, to) {
  /** @param {Element | null} row */
  function comment(row) {
    const line = row && lineOf(row);
    if (!row || !line) return;
    const [{ kind, number }, rows] = [line, [...body.querySelectorAll(".line")]];
    body
      .closest(".changes")
      ?.querySelectorAll(".comment:has(:placeholder-shown)")
      .forEach((it) => it.remove());
    const blank = {
      id: randomKey(),
      path: file.path,
      kind,
      number,
      code: codeOf(row),
      around: aroundOf(rows, rows.indexOf(row)),
      text: "",
    };
    if (!row.nextElementSibling?.matches(".comment")) row.after(editor(blank, to));
    row.nextElementSibling?.querySelector("textarea")?.focus();
  }
  Object.assign(body, {
    tabIndex: 0,
    role: "group",
    ariaLabel: `${file.path}. Arrow keys choose a line, and Enter comments.`,
  });
  // Not after a drag, which is for copying.
  body.addEventListener("click", ({ target }) => {
    if (target instanceof Element && getSelection()?.isCollapsed) comment(target.closest(".line"));
  });
  body.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (event.target !== body || step === undefined) return;
    event.preventDefault();
    const [rows, chosen] = [[...body.querySelectorAll(".line")], body.querySelector(".chosen")];
    if (step === 0) return comment(chosen);
    const next = rows[chosen ? rows.indexOf(chosen) + step : 0];
    if (!next) return;
    chosen?.classList.remove("chosen");
    next.classList.add("chosen");
    next.scrollIntoView({ block: "nearest" });
  });
}

/**
 * It is saved as it is typed.
 * @param {Comment} comment
 * @param {Recipient} to
 * @param {string} [note]
 */
function editor(comment, to, note) {
  const box = make("textarea", {
    rows: 2,
    placeholder: "Comment",
    "aria-label": `Comment on ${placeOf(comment)}`,
  });
  box.value = comment.text;
  function save() {
    saveComment(to, { ...comment, text: box.value });
    commentChanges.dispatchEvent(new Event("input"));
  }
  function onclick() {
    box.value = "";
    save();
    element.remove();
  }
  const remove = make(
    "button",
    { type: "button", class: "quiet", "aria-label": "Delete the comment", onclick },
    icon("dead"),
  );
  const element = make("div", "comment", note && make("p", "faint", note), box, remove);
  box.addEventListener("input", save);
  box.addEventListener(
    "keydown",
    ({ key }) => key === "Escape" && /** @type {HTMLElement | null} */ (element.closest(".lines"))?.focus(),
  );
  return element;
}

/**
 * Opens the review, and counts its comments.
 * @param {AbortSignal} signal
 * @param {Recipient} to
 */
export function reviewButton(signal, to) {
  const button = make("button", { type: "button", onclick: () => openReview(to) });
  const isReply = () => "job" in to && store.jobs.get(to.job)?.reason === "blocked";
  function count() {
    const { length } = reviewOf(to).comments;
    const label = length ? `Send ${counted(length, "comment")}` : isReply() ? "Reply" : "Request changes";
    if (button.textContent !== label) fill(button, label);
    button.classList.toggle("primary", length > 0 || isReply());
  }
  ["input", "change"].forEach((type) => commentChanges.addEventListener(type, count, { signal }));
  watchDrafts(signal, reviewName(to), count);
  watch(signal, count);
  return button;
}
