// A diff by file. All its text is in the page, so a search finds it, but only what is near the screen is drawn.

import { chunks, fill, make } from "./dom.js";
import { coloured, tokenize } from "./highlight.js";
import { parsePatch } from "./patch.js";

/** @import { Token } from "./highlight.js" */
/** @import { ChangedFile, Hunk, Line } from "./patch.js" */

/** Few enough to be drawn within a frame. */
const LINES_PER_BLOCK = 6;
/** In each frame the browser measures every block that it might show, except those within a skipped one. */
const BLOCKS_PER_GROUP = 25;
/** In pixels, for a block that hasn't been drawn yet. */
const LINE_HEIGHT = 20;
const LONGEST_LINE = 5000;

/** @type {WeakMap<Element, Line>} */
const linesOfRows = new WeakMap();

/** @param {Element} row */
export function lineOf(row) {
  return linesOfRows.get(row);
}

/** @param {{ added: number, removed: number }} counts */
export function changeCounts({ added, removed }) {
  return make("span", "counts", make("ins", {}, `+${added}`), " ", make("del", {}, `−${removed}`));
}

/**
 * A short diff that takes no comments, such as an edit's.
 * @param {string} patch
 */
export function patchView(patch) {
  return make(
    "div",
    "diff",
    parsePatch(patch).map((file) => fileView(file, true)),
  );
}

/**
 * @param {ChangedFile} file
 * @param {boolean} isOpen
 * @param {(body: HTMLElement) => void} [onBuilt] Its lines are built when it is first open.
 */
export function fileView(file, isOpen, onBuilt = () => {}) {
  const notes = file.notes.map((note) => make("span", "tag", note));
  const title = make("summary", {}, make("span", "file-name", file.path, " ", notes), changeCounts(file));
  const element = make("details", { class: "file", open: isOpen, "data-path": file.path }, title);
  function build() {
    if (!element.open || element.children.length > 1) return;
    const blocks = file.hunks.flatMap((hunk) => blocksOf(hunk, file.path));
    const groups = chunks(blocks, BLOCKS_PER_GROUP).map(skippable);
    const body = make("div", "lines", groups.length ? groups : make("p", "hunk", "No lines to show."));
    element.append(body);
    onBuilt(body);
  }
  element.addEventListener("toggle", build);
  build();
  return element;
}

/**
 * @param {Hunk} hunk
 * @param {string} path
 */
function blocksOf({ heading, lines }, path) {
  /** @type {Map<Line, Token[]> | null} */
  let tokens = null;
  return chunks(lines, LINES_PER_BLOCK).map((part, number) => {
    const rows = part.map(row);
    const block = skippable(number === 0 && heading !== "@@" ? [make("p", "hunk", heading), ...rows] : rows);
    whenNear(block, () => {
      tokens ??= tokensOf(lines, path);
      part.forEach((line, place) => {
        const own = line.text.length <= LONGEST_LINE && tokens?.get(line);
        if (own) fill(rows[place], coloured(own));
      });
    });
    return block;
  });
}

/** @param {HTMLElement[]} children */
function skippable(children) {
  const block = make("div", "block", children);
  block.style.containIntrinsicBlockSize = `auto ${block.querySelectorAll(".line, .hunk").length * LINE_HEIGHT}px`;
  return block;
}

/** @param {Line} line */
function row(line) {
  const { kind, number, text } = line;
  const rest = text.length - LONGEST_LINE;
  const shown = rest > 0 ? `${text.slice(0, LONGEST_LINE)}… (${rest} more characters)` : text;
  const element = make("div", { class: "line", "data-kind": kind, "data-number": number }, shown);
  if (kind !== "\\") linesOfRows.set(element, line);
  return element;
}

/**
 * Each side is read as a whole, since a comment or a string can span lines.
 * @param {Line[]} lines
 * @param {string} path
 */
function tokensOf(lines, path) {
  /** @type {Map<Line, Token[]>} */
  const tokens = new Map();
  for (const kinds of [" -", " +"]) {
    const side = lines.filter((line) => kinds.includes(line.kind));
    const found = tokenize(side.map((line) => line.text).join("\n"), path);
    side.forEach((line, place) => tokens.set(line, found[place]));
  }
  return tokens;
}

/**
 * The browser says when it begins to draw a block, and holds no reference that would keep the block alive.
 * @param {HTMLElement} block
 * @param {() => void} work
 */
function whenNear(block, work) {
  if (!("ContentVisibilityAutoStateChangeEvent" in window)) {
    return work();
  }
  block.addEventListener("contentvisibilityautostatechange", function once(event) {
    if (/** @type {ContentVisibilityAutoStateChangeEvent} */ (event).skipped) return;
    block.removeEventListener("contentvisibilityautostatechange", once);
    work();
  });
}
