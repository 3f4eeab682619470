// The night: a band for each session, with its recoveries marked.

import { empty, fill, make, sync, keepingFocus } from "./dom.js";
import { clock, counted, link, span, words } from "./format.js";
import { keepReading, now, store } from "./store.js";

/** @import { Band } from "./types.js" */

const HOUR = 3_600_000;
const RANGES = [1, 12, 24, 24 * 7];
const STEPS = [10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800].map(
  (it) => it * 1000,
);
const LEGEND = [
  "working",
  "idle",
  "needs_input",
  "limited",
  "wedged",
  "dead",
  "detecting",
  "asleep",
  "unknown",
];
/** Narrower than this share of the whole, an ordinary state wouldn't show. */
const THINNEST = 1 / 2000;

let hours = 12;

/** @type {import("./types.js").View} */
export function timeline(signal) {
  const [chart, ranges] = [
    make("div"),
    make("div", { class: "segments", role: "group", "aria-label": "Period" }),
  ];
  const path = () => `/timeline?since=${new Date(now() - hours * HOUR).toISOString()}`;
  const read = keepReading(signal, path, (bands) => keepingFocus(() => fill(chart, renderAll(bands))), {
    gap: 1000,
  });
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
  const keys = LEGEND.map((state) =>
    make("li", {}, make("i", { class: "span", "data-state": state }), words(state)),
  );
  const legend = make("ul", "legend", keys, make("li", {}, make("i", "mark"), "recovery"));
  return make("div", "page", make("div", "page-head", make("h1", {}, "Timeline"), ranges), legend, chart);
}

/** @param {Band[]} bands */
function renderAll(bands) {
  if (!bands.length)
    return empty("Nothing in this period", "Each session gets a band here, with its recoveries marked.");
  const end = now();
  // From the first thing that happened, so that a short history fills the width.
  const start = Math.min(end - 60_000, ...bands.map((band) => Date.parse(band.spans[0].from)));
  /** @param {number} time */
  const share = (time) => Math.min(1, (time - start) / (end - start));
  bands.sort((a, b) => a.session.localeCompare(b.session, undefined, { numeric: true }));
  return make(
    "div",
    "panel bands",
    axis(start, end, share),
    bands.map((band) => renderBand(band, end, share)),
  );
}

/**
 * @param {number} start
 * @param {number} end
 * @param {(time: number) => number} share
 */
function axis(start, end, share) {
  const most = innerWidth < 700 ? 3 : 7;
  const step = STEPS.find((it) => (end - start) / it <= most) ?? 7 * 24 * HOUR;
  const offset = new Date(start).getTimezoneOffset() * 60_000;
  const ticks = [];
  for (let time = Math.ceil((start - offset) / step) * step + offset; time < end; time += step) {
    if (share(time) > 0.06 && share(time) < 0.94)
      ticks.push(setLeft(make("span", "tick", clock(time, step < 60_000)), share(time)));
  }
  return make("div", "band axis", make("span"), make("div", "track", ticks), make("span"));
}

/**
 * @param {Band} band
 * @param {number} end
 * @param {(time: number) => number} share
 */
function renderBand(band, end, share) {
  let [worked, unknown] = [0, 0];
  const pieces = band.spans.map(({ from, state, reason }, place) => {
    const [first, last] = [Date.parse(from), Date.parse(band.spans[place + 1]?.from ?? "") || end];
    const width = share(last) - share(first);
    worked += state === "working" ? last - first : 0;
    unknown += state === "unknown" ? last - first : 0;
    if (width < THINNEST && ["idle", "starting", "asleep"].includes(state)) return null;
    const title = `${words(state)}${reason ? ` (${words(reason)})` : ""} from ${clock(first, true)}, for ${span(last - first)}`;
    const piece = setLeft(make("i", { class: "span", "data-state": state, title }), share(first));
    piece.style.width = `${width * 100}%`;
    return piece;
  });
  const marks = band.recoveries.map(({ at, summary }) =>
    setLeft(make("i", { class: "mark", title: `${clock(at, true)}: ${summary}` }), share(Date.parse(at))),
  );
  const totals = [
    worked >= 1000 && `worked ${span(worked)}`,
    unknown >= 1000 && `${span(unknown)} unknown`,
    marks.length > 0 && counted(marks.length, "recovery", "recoveries"),
  ];
  const states = [...new Set(band.spans.map((it) => words(it.state)))].join(", ");
  return make(
    "div",
    "band",
    make("span", "name", link(store.sessions.get(band.id), band.session)),
    make("div", { class: "track", role: "img", "aria-label": `It was ${states}` }, pieces, marks),
    make("span", "totals", totals.filter(Boolean).join(" · ")),
  );
}

/**
 * @param {HTMLElement} element
 * @param {number} share
 */
function setLeft(element, share) {
  element.style.left = `${share * 100}%`;
  return element;
}
