// The evidence for a session's state, what was done, and what happens next.

import { fill, make, withCode } from "./dom.js";
import { age, clock } from "./format.js";
import { isAbout } from "./ledger.js";
import { keepReading, store, tellIn } from "./store.js";

/** @import { LogEvent, Why } from "./types.js" */

/** @type {import("./types.js").View} */
export function why(signal, id) {
  const element = make("div", "why");
  /** @param {Why} why */
  function show({ next, next_at, evidence, earlier, recent }) {
    const session = store.sessions.get(id);
    const facts = evidence.flatMap(({ source, says, since }) => [
      make("dt", {}, source),
      make("dd", {}, says, since && make("span", "faint", ", ", age(since), " ago")),
    ]);
    fill(
      element,
      session?.detail &&
        session.state !== "needs_input" && [make("h2", {}, "Now"), make("p", {}, session.detail)],
      session?.health_detail && [make("h2", {}, "Degraded"), make("p", {}, session.health_detail)],
      make("h2", {}, next_at ? `Next, at ${clock(next_at, true)}` : "Next"),
      make("p", {}, withCode(next)),
      make("h2", {}, "Evidence"),
      make("dl", {}, facts),
      recent.length > 0 && [make("h2", {}, "Lately"), events(recent)],
      earlier.length > 0 && [make("h2", {}, "Earlier trouble"), events(earlier)],
    );
  }
  keepReading(signal, () => `/sessions/${id}/why`, show, { matters: isAbout(id), refused: tellIn(element) });
  return element;
}

/** @param {LogEvent[]} events */
function events(events) {
  return make(
    "dl",
    "events",
    events
      .toReversed()
      .flatMap(({ at, summary }) => [make("dt", {}, clock(at, true)), make("dd", {}, summary)]),
  );
}
