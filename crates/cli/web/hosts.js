// The hosts in a line, once there is more than this one.

import { make, sync } from "./dom.js";
import { age, words } from "./format.js";
import { icon } from "./icons.js";
import { store } from "./store.js";

/** @import { Host } from "./types.js" */

export function hosts() {
  const element = make("ul", { class: "hosts", "aria-label": "Hosts" });
  function draw() {
    element.hidden = store.hosts.length < 2;
    sync(element, store.hosts, badge);
  }
  return { element, draw };
}

/** @param {Host} host */
function badge({ name, state, detail, seen_at, health_reason, health_detail }) {
  const isAway = state !== "reachable";
  const look = isAway ? "detecting" : health_reason || detail ? "needs_input" : "check";
  return make(
    "li",
    { "data-host": name, "data-look": look, title: detail ?? health_detail },
    icon(look),
    make("b", {}, name),
    isAway && make("span", {}, state, seen_at && [", last seen ", age(seen_at), " ago"]),
    !isAway && detail && make("span", {}, "no hub"),
    !isAway && health_reason && make("span", {}, `degraded: ${words(health_reason)}`),
  );
}
