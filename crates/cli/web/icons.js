// A shape for each state, so that none is told by colour alone.

const SVG = "http://www.w3.org/2000/svg";
const RING = "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 1 0 0-11";

/** @type {Record<string, string>} */
const PATHS = {
  starting: "M8 2.5a5.5 5.5 0 1 1-5.5 5.5",
  working: "M5 3l8 5-8 5z",
  alive: "M1.5 8h3l2-5 3 10 2-5h3",
  idle: RING,
  needs_input: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  limited: "M4 2.5h8M4 13.5h8M5 2.5c0 5 6 6 6 11M11 2.5c0 5-6 6-6 11",
  wedged: `${RING}M4.2 4.2l7.6 7.6`,
  detecting: "M5.5 5.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 1-1 1.9M8 12.8v.1",
  asleep: "M13.5 9.5a6 6 0 1 1-7-7a5 5 0 0 0 7 7z",
  dead: "M4 4l8 8M12 4l-8 8",
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  stopped: "M4 4h8v8h-8z",
  note: "M2.5 3h11v8h-6.5l-3 2.5v-2.5h-1.5z",
  check: "M3 8.5l3.5 3.5 6.5-8",
  plus: "M8 3v10M3 8h10",
  more: "M3 8h.1M8 8h.1M13 8h.1",
  attach: "M13 7.5l-5 5a3.2 3.2 0 0 1-4.5-4.5l5-5a2.1 2.1 0 0 1 3 3l-5 5a1 1 0 0 1-1.5-1.5l4.5-4.5",
  down: "M8 3v10M4 9l4 4 4-4",
  theme: `${RING}M8 2.5v11M8 5l4 0M8 8h5M8 11h4`,
};

/** @type {Record<string, string>} The states of jobs and of their checks. */
const ALIASES = {
  needs_you: "needs_input",
  ready: "check",
  running: "working",
  checking: "alive",
  reviewing: "note",
  waiting: "limited",
  held: "stopped",
  accepted: "check",
  cancelled: "dead",
  passed: "check",
  timed_out: "failed",
};

/** @param {string} name */
export function icon(name) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  path.setAttribute("d", PATHS[ALIASES[name] ?? name] ?? RING);
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "icon");
  svg.ariaHidden = "true";
  svg.append(path);
  return svg;
}
