// The night: a band for each session, with its recoveries marked.

import { empty, fill, make, sync, keepingFocus } from "./dom.js";
import { clock, counted, link, span, words } from "./format.js";
import { picker } from "./picker.js";
import { keepReading, now, store } from "./store.js";

/** @import { Band } from "./types.js" */

const HOUR = 3_600_000;
const RANGES = [1, 12, 24, 24 * 7];
const STEPS = [10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800].map(
  (it) => it * 1000,
);
/** Narrower than this share of the whole, an ordinary state wouldn't show. */
const THINNEST = 1 / 2000;
/** In pixels: room for a date and a time. */
const TICK_WIDTH = 110;

let hours = 12;

/** @type {import("./types.js").View} */
export function timeline(signal) {
  const [chart, ranges] = [
    bandChart(),
    make("div", { class: "segments", role: "group", "aria-label": "Period" }),
  ];
  const path = () => `/timeline?since=${new Date(now() - hours * HOUR).toISOString()}`;
  const read = keepReading(signal, path, chart.draw, { gap: 1000 });
  addEventListener("resize", chart.drawAxis, { signal });
  function offer() {
    sync(
      ranges,
      RANGES.map((range) => ({ range, isChosen: range === hours })),
      ({ range, isChosen }) => {
        function onclick() {
          hours = range;
          keepingFocus(offer);
          read();
        }
        const label = range > 24 ? `${range / 24} days` : `${range} h`;
        return make(
          "button",
          { type: "button", "aria-pressed": String(isChosen), "data-place": label, onclick },
          label,
        );
      },
    );
  }
  offer();
  return make("div", "page", make("div", "page-head", make("h1", {}, "Timeline"), ranges), chart.parts);
}

function bandChart() {
  const legend = make("ul", { class: "legend", "aria-label": "Legend" });
  const [scale, rows, nothing] = [make("div", "axis"), make("div"), make("div")];
  const hint = make(
    "p",
    "faint hint",
    "Tap a band, or use the arrow keys on it, to read what happened when.",
  );
  const panel = make("div", { class: "panel bands", hidden: true }, scale, rows, hint);
  /** @type {Map<string, ReturnType<typeof bandRow>>} Each is kept, with its focus and what is chosen in it. */
  let known = new Map();
  let drawAxis = () => {};

  /** @param {Band[]} bands */
  function draw(bands) {
    const end = now();
    // From the first thing that happened, so that a short history fills the width.
    const start = Math.min(end - 60_000, ...bands.map((band) => Date.parse(band.spans[0].from)));
    /** @param {number} time */
    const share = (time) => Math.min(1, (time - start) / (end - start));
    bands.sort((a, b) => a.session.localeCompare(b.session, undefined, { numeric: true }));
    known = new Map(bands.map(({ id }) => [id, known.get(id) ?? bandRow()]));
    keepingFocus(() => bands.forEach((band) => known.get(band.id)?.draw(band, end, share)));
    sync(rows, [...known.keys()], (id) => known.get(id)?.element ?? make("div"));
    fill(legend, legendOf(bands));
    panel.hidden = bands.length === 0;
    drawAxis = () =>
      void fill(scale, axis(start, end, share, rows.querySelector(".track")?.clientWidth ?? 0));
    drawAxis();
    fill(
      nothing,
      !bands.length &&
        empty("Nothing in this period", "Each session gets a band here, with its recoveries marked."),
    );
  }
  return { parts: [legend, panel, nothing], draw, drawAxis: () => drawAxis() };
}

/** @param {Band[]} bands It is made from what they show, so it can lack nothing. */
function legendOf(bands) {
  const states = [...new Set(bands.flatMap((band) => band.spans.map((it) => it.state)))].sort();
  return [
    ...states.map((state) => make("li", {}, make("i", { class: "span", "data-state": state }), words(state))),
    bands.some((band) => band.recoveries.length > 0) && make("li", {}, make("i", "mark"), "recovery"),
  ];
}

/**
 * @param {number} start
 * @param {number} end
 * @param {(time: number) => number} share
 * @param {number} width in pixels
 */
function axis(start, end, share, width) {
  const most = Math.max(2, width / TICK_WIDTH);
  const step = STEPS.find((it) => (end - start) / it <= most) ?? 7 * 24 * HOUR;
  const offset = new Date(start).getTimezoneOffset() * 60_000;
  const ticks = [];
  for (let time = Math.ceil((start - offset) / step) * step + offset; time < end; time += step) {
    if (Math.min(share(time), 1 - share(time)) * width > TICK_WIDTH / 3)
      ticks.push(setLeft(make("span", "tick", clock(time, step < 60_000)), share(time)));
  }
  return make("div", "band", make("span"), make("div", "track", ticks), make("span"));
}

function bandRow() {
  const [name, track, totals] = [make("span", "name"), make("div", "track"), make("span", "totals")];
  const { readout, offer } = picker(track);
  /**
   * @param {Band} band
   * @param {number} end
   * @param {(time: number) => number} share
   */
  function draw(band, end, share) {
    const spans = band.spans.map((it, place) => ({
      ...it,
      first: Date.parse(it.from),
      last: Date.parse(band.spans[place + 1]?.from ?? "") || end,
    }));
    const stretches = spans.flatMap(({ state, reason, first, last }, place) => {
      const width = share(last) - share(first);
      const isLast = place === spans.length - 1;
      if (width < THINNEST && !isLast && ["idle", "starting", "asleep"].includes(state)) return [];
      const told = `${words(state)}${reason ? ` (${words(reason)})` : ""} from ${clock(first, true)}, for ${span(last - first)}`;
      const element = setLeft(make("i", { class: "span", "data-state": state, title: told }), share(first));
      element.style.width = `${width * 100}%`;
      // The first one begins with the period, which moves on.
      return [{ key: `${state} ${place && first}`, time: first, words: told, element }];
    });
    const marks = band.recoveries.map(({ at, summary }) => {
      const [time, told] = [Date.parse(at), `${clock(at, true)}: ${summary}`];
      const element = setLeft(make("i", { class: "mark", title: told }), share(time));
      return { key: `${at} ${summary}`, time, words: told, element };
    });
    /** @param {string} state */
    const total = (state) =>
      spans.reduce((sum, it) => sum + (it.state === state ? it.last - it.first : 0), 0);
    const facts = [
      total("working") >= 1000 && `worked ${span(total("working"))}`,
      total("unknown") >= 1000 && `${span(total("unknown"))} unknown`,
      marks.length > 0 && counted(marks.length, "recovery", "recoveries"),
    ];
    const pieces = [...stretches, ...marks].sort((a, b) => a.time - b.time);
    fill(name, link(store.sessions.get(band.id), band.session));
    fill(totals, facts.filter(Boolean).join(" · "));
    fill(
      track,
      pieces.map((it) => it.element),
    ).ariaLabel = `What ${name.textContent} did`;
    offer(pieces);
  }
  return { element: make("div", "band", name, track, totals, readout), draw };
}

/**
 * @param {HTMLElement} element
 * @param {number} share
 */
function setLeft(element, share) {
  element.style.left = `${share * 100}%`;
  return element;
}
