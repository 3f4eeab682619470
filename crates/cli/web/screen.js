// Draws a terminal's rows, which the server sends as runs of styled text.

import { fill, make } from "./dom.js";

/** @import { Colour, Picture, Run } from "./types.js" */

const PALETTE =
  "2b3040 f2777a 7ccf8a f0c674 7aa6f8 c594e8 66cccc d0d4dc 7d8597 ff9a9c a3e6ad ffe099 a3c2ff ddb8f5 99e6e6 ffffff".split(
    " ",
  );

/**
 * @param {HTMLElement} screen
 * @param {Picture["rows"]} rows
 */
export function paint(screen, rows) {
  while (screen.children.length > rows.length) screen.lastChild?.remove();
  rows.forEach((runs, place) => {
    const row = screen.children[place] ?? screen.appendChild(make("div"));
    if (runs) fill(row, runs.map(renderRun));
  });
}

/** @param {Run} run */
function renderRun({ text, width, ink, paper, marks = [] }) {
  const element = make("span", marks.join(" "), text);
  element.style.width = `${width}ch`;
  if (ink !== undefined) element.style.setProperty("--pen", colour(ink));
  if (paper !== undefined) element.style.setProperty("--paper", colour(paper));
  return element;
}

/** @param {Colour} given */
function colour(given) {
  if (Array.isArray(given)) return `rgb(${given.join(" ")})`;
  if (given < 16) return `#${PALETTE[given]}`;
  const cube = [36, 6, 1]
    .map((unit) => Math.floor((given - 16) / unit) % 6)
    .map((level) => level && 55 + 40 * level);
  return `rgb(${(given < 232 ? cube : Array(3).fill(8 + 10 * (given - 232))).join(" ")})`;
}
