// Choosing one piece of a chart by finger, mouse or arrow keys, to read what it stands for.

import { fill, make } from "./dom.js";

/**
 * @typedef {object} Piece
 * @property {string} key the same whenever the chart is drawn again
 * @property {string} words
 * @property {HTMLElement} element
 */

/** In pixels. A thinner piece is as easy to hit as one of twice this width. */
const REACH = 8;

/**
 * Makes `chart` a slider over its pieces. The `readout` belongs next to it.
 * @param {HTMLElement} chart
 * @param {{ isAlwaysOpen?: boolean }} [options] whether the last piece is read out while none is chosen
 */
export function picker(chart, { isAlwaysOpen = false } = {}) {
  /** @type {Piece[]} */
  let pieces = [];
  /** @type {string | undefined} */
  let chosen;
  const text = make("p");
  const steps = [stepButton("Earlier", "‹", -1), stepButton("Later", "›", 1)];
  const readout = make("div", "readout", text, steps);

  /** @param {string} label @param {string} sign @param {number} by */
  function stepButton(label, sign, by) {
    // The keyboard has the arrow keys.
    const onclick = () => choose(place() + by);
    return make(
      "button",
      { type: "button", class: "quiet", "aria-label": label, tabindex: -1, onclick },
      sign,
    );
  }
  function place() {
    const found = pieces.findIndex(({ key }) => key === chosen);
    return found < 0 ? pieces.length - 1 : found;
  }
  /** @param {number | null} wanted */
  function choose(wanted) {
    chosen = wanted === null ? undefined : pieces[Math.max(0, Math.min(pieces.length - 1, wanted))]?.key;
    draw();
  }
  function draw() {
    const [current, isOpen] = [pieces[place()], isAlwaysOpen || chosen !== undefined];
    pieces.forEach((it) => it.element.toggleAttribute("data-chosen", isOpen && it === current));
    readout.hidden = !isOpen || !current;
    fill(text, current?.words);
    chart.ariaValueMax = String(pieces.length);
    chart.ariaValueNow = String(place() + 1);
    chart.ariaValueText = text.textContent;
  }

  Object.assign(chart, { role: "slider", tabIndex: 0, ariaValueMin: "1" });
  chart.addEventListener("click", ({ clientX }) => {
    const nearest = nearestTo(clientX, pieces);
    choose(!isAlwaysOpen && pieces[nearest]?.key === chosen ? null : nearest);
  });
  chart.addEventListener("keydown", (event) => {
    // The first arrow opens the readout where the slider stands.
    const [at, by] = [place(), readout.hidden ? 0 : 1];
    /** @type {Record<string, number | null>} */
    const moves = {
      ArrowLeft: at - by,
      ArrowDown: at - by,
      ArrowRight: at + by,
      ArrowUp: at + by,
      Home: 0,
      End: pieces.length,
      Enter: at,
      Escape: null,
    };
    if (!Object.hasOwn(moves, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(moves[event.key]);
  });

  /** @param {Piece[]} drawn from left to right */
  function offer(drawn) {
    pieces = drawn;
    draw();
  }
  return { readout, offer };
}

/**
 * @param {number} x
 * @param {Piece[]} pieces
 */
function nearestTo(x, pieces) {
  const distances = pieces.map(({ element }) => {
    const { left, right, width } = element.getBoundingClientRect();
    const fromMiddle = Math.abs(x - (left + right) / 2);
    return width < 2 * REACH && fromMiddle < REACH ? fromMiddle : REACH + Math.max(0, left - x, x - right);
  });
  return distances.indexOf(Math.min(...distances));
}
