// The teams, and which of their lanes have a process.

import { empty, fill, keepingFocus, make, table } from "./dom.js";
import { age, chip, link } from "./format.js";
import { keepReading, sessionNamed } from "./store.js";

/** @import { Pool, Team } from "./types.js" */

const MOST_SLOTS_DRAWN = 50;

/** @type {import("./types.js").View} */
export function pool(signal) {
  const [lanes, teams] = [make("div"), make("div")];
  keepReading(
    signal,
    () => "/pool",
    (found) => keepingFocus(() => fill(lanes, renderPool(found))),
  );
  keepReading(
    signal,
    () => "/teams",
    (found) => fill(teams, renderTeams(found)),
    { gap: 2000 },
  );
  return make("div", "page", make("div", "page-head", make("h1", {}, "Pool")), lanes, teams);
}

/** @param {Pool} pool */
function renderPool({ processes, max_processes, lanes }) {
  const length = max_processes > MOST_SLOTS_DRAWN ? 0 : max_processes;
  const slots = Array.from({ length }, (_, place) => make("i", { "data-taken": place < processes }));
  const rows = lanes.map((lane) => [
    link(sessionNamed(lane.name), lane.name),
    chip(lane),
    age(lane.since),
    lane.pid && labelled("process", lane.pid),
    [lane.queued > 0 && make("span", "tag", `${lane.queued} queued`), lane.health_detail],
  ]);
  return make(
    "section",
    "panel listing",
    make("h2", {}, `${processes} of ${max_processes} processes`),
    make("div", "slots", slots),
    rows.length
      ? table(["Lane", "State", "For", "Process", "Notes"], rows)
      : make("p", "faint", "A lane appears when a team is first asked."),
  );
}

/** @param {Team[]} teams */
function renderTeams(teams) {
  if (!teams.length)
    return empty(
      "No teams",
      make("code", {}, "dogwatch team add api ~/code/api"),
      " adds one that agents can ask.",
    );
  const rows = teams.map((team) => [
    make("b", {}, team.name),
    team.agent,
    labelled("permissions", team.permissions),
    make("span", "path", team.path),
    team.description,
  ]);
  return make(
    "section",
    "panel listing",
    make("h2", {}, "Teams"),
    table(["Team", "Agent", "Permissions", "Directory", "Description"], rows),
  );
}

/**
 * For a phone, where the table has no headings.
 * @param {string} label
 * @param {string | number} value
 */
function labelled(label, value) {
  return make("span", { "data-label": label }, value);
}
