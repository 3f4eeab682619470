// A diff by file. All its text is in the page, so a search finds it, but only what is near the screen is drawn.

import { fill, make } from "./dom.js";
import { coloured, tokenize } from "./highlight.js";
import { parsePatch } from "./patch.js";

/** @import { Token } from "./highlight.js" */
/** @import { ChangedFile, Hunk, Line } from "./patch.js" */

const LINES_PER_BLOCK = 20;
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
    const body = make("div", "lines", blocks.length ? blocks : make("p", "hunk", "No lines to show."));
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
  const blocks = [];
  for (let from = 0; from < lines.length; from += LINES_PER_BLOCK) {
    const rows = lines.slice(from, from + LINES_PER_BLOCK).map(row);
    const block = make("div", "block", from === 0 && heading !== "@@" && make("p", "hunk", heading), rows);
    block.style.containIntrinsicBlockSize = `auto ${rows.length * LINE_HEIGHT}px`;
    whenNear(block, () => {
      tokens ??= tokensOf(lines, path);
      rows.forEach((it, place) => {
        const line = lines[from + place];
        const own = line.text.length <= LONGEST_LINE && tokens?.get(line);
        if (own) fill(it, coloured(own));
      });
    });
    blocks.push(block);
  }
  return blocks;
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
