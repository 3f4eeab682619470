// The entries of a conversation as elements. A tool's call and its result are one line, which opens.

import { changeCounts, patchView } from "./diff.js";
import { fill, make, scrollable, withCode } from "./dom.js";
import { clock, withoutColours } from "./format.js";
import { icon } from "./icons.js";
import { codeBlock, markdown } from "./markdown.js";
import { parsePatch } from "./patch.js";

/** @import { LogEntry } from "./types.js" */
/** @typedef {{ call?: LogEntry, result?: LogEntry, element: HTMLDetailsElement }} ToolUse */

/** An edit of up to this many lines starts open. */
const SHORT_EDIT = 16;
const LONG_PROMPT = { lines: 12, characters: 1000 };
const LONGEST_SUMMARY = 200;
const CUT = "This is only the start. `dogwatch logs` has the whole.";

/**
 * Makes elements for one conversation's pages, in any order, since a call and its result can be on two.
 * @param {() => string} directory which paths are shown relative to
 */
export function entryMaker(directory) {
  /** @type {Map<string, ToolUse>} Those that lack one of their halves. */
  const halves = new Map();

  /**
   * @param {LogEntry} entry
   * @param {string} key
   * @returns {HTMLElement[]}
   */
  function tool(entry, key) {
    const half = entry.speaker === "tool" ? "call" : "result";
    const other = halves.get(key);
    // An agent can describe a call again, and better.
    const isSame = other && (half === "call" ? entry.call : !other.result);
    const use = isSame ? other : newToolUse();
    const isInPlace = Boolean(use.call);
    use[half] = entry;
    if (use.call && use.result) halves.delete(key);
    else halves.set(key, use);
    drawTool(use, directory());
    // A result that came first moves up to its call.
    return isInPlace ? [] : [use.element];
  }

  let pages = 0;
  /**
   * @param {LogEntry[]} entries
   * @param {boolean} isEarlier
   */
  return (entries, isEarlier) => {
    // Without ids, a result belongs to the call just before it.
    const unnamed = isEarlier ? `page ${++pages}` : "end";
    return entries.flatMap((entry) =>
      entry.speaker.startsWith("tool") ? tool(entry, entry.call ?? unnamed) : [speech(entry)],
    );
  };
}

/** @param {LogEntry} entry */
function speech({ at, speaker, text, markdown: nodes, is_cut }) {
  const isOurs = text.startsWith("[dogwatch]");
  const who = speaker === "agent" ? "Agent" : speaker !== "user" ? "Note" : isOurs ? "dogwatch" : "Prompt";
  const body = nodes ? make("div", "text prose", markdown(nodes)) : make("p", "text", text.trimEnd());
  const isLong =
    !nodes && (text.length > LONG_PROMPT.characters || text.split("\n").length > LONG_PROMPT.lines);
  body.classList.toggle("clamped", isLong);
  const more = isLong && make("button", { type: "button", class: "quiet" }, "Show all");
  if (more) more.addEventListener("click", () => (body.classList.remove("clamped"), more.remove()));
  return make(
    "div",
    { class: "entry", "data-speaker": speaker },
    make("p", "who", make("b", {}, who), at && ` ${clock(at)}`),
    body,
    more,
    is_cut && make("p", "faint", withCode(CUT)),
  );
}

/** @returns {ToolUse} */
function newToolUse() {
  const use = { element: make("details", { class: "entry", "data-speaker": "tool" }) };
  use.element.addEventListener("toggle", () => drawBody(use));
  return use;
}

/**
 * @param {ToolUse} use
 * @param {string} directory
 */
function drawTool(use, directory) {
  const { call, result, element } = use;
  const first = (call ?? result)?.text.trim().slice(0, 2 * LONGEST_SUMMARY) || "No output";
  const line = withoutColours(first).replaceAll(`${directory}/`, "").replace(/\s+/g, " ");
  const [, name, subject] = (call && /^([\w.-]+): ?(.*)/.exec(line)) ?? [line, "", line];
  const files = parsePatch(patchOf(use) ?? "");
  const [added, removed] = [0, 1].map((side) =>
    files.reduce((all, it) => all + [it.added, it.removed][side], 0),
  );
  const title = make(
    "summary",
    {},
    icon(result?.failed ? "failed" : result ? "check" : "starting"),
    name && make("b", {}, name),
    make("span", "subject", subject.slice(0, LONGEST_SUMMARY)),
    result?.failed ? make("span", "outcome", "failed") : files.length > 0 && changeCounts({ added, removed }),
  );
  element.toggleAttribute("data-failed", Boolean(result?.failed));
  fill(element, title);
  if (result && !result.failed && files.length > 0 && added + removed <= SHORT_EDIT) element.open = true;
  drawBody(use);
}

/** @param {ToolUse} use The result's has the real line numbers. */
function patchOf({ call, result }) {
  return result?.patch ?? call?.patch;
}

/** @param {ToolUse} use */
function drawBody(use) {
  const { call, result, element } = use;
  if (!element.open || element.children.length > 1) return;
  const patch = patchOf(use);
  const output = withoutColours(result?.text ?? "").trimEnd() || "No output";
  const body = make(
    "div",
    "tool-body",
    patch ? patchView(patch) : call && codeBlock(call.text.replace(/^[\w.-]+: /, ""), "sh"),
    result && (!patch || result.failed) && make("pre", { class: "output", ...scrollable("Output") }, output),
    (call?.is_cut || result?.is_cut) && make("p", "faint", withCode(CUT)),
  );
  element.append(body);
}
