// The fields for a batch of jobs: its name, its budget and its hours.

import { make } from "./dom.js";
import { exactInput, field } from "./start-fields.js";

export function batchFields() {
  const name = exactInput({ name: "batch", placeholder: "jobs" });
  const tokens = exactInput({ name: "batch_tokens", id: "start-batch-tokens", placeholder: "e.g. 9M" });
  const cost = exactInput({ name: "batch_cost", id: "start-batch-cost", placeholder: "e.g. $9" });
  const parallel = exactInput({ name: "parallel", inputmode: "numeric", placeholder: "e.g. 3" });
  const [start, stop] = ["at", "stop_at"].map((name) => make("input", { name, type: "time" }));
  const limits = [field("Tokens", tokens), field("Cost", cost), field("At once", parallel)];
  const elements = [
    field("Batch", name),
    make("fieldset", {}, make("legend", {}, "Limits for the whole batch"), make("div", "start-caps", limits)),
    make("div", "start-hours", field("Start at", start), field("Stop at", stop)),
  ];

  function value() {
    const at = nextOccurrence(start.value, new Date());
    return {
      batch: name.value,
      batch_limits: { tokens: tokens.value, cost: cost.value, parallel: parallel.value },
      at: at?.toISOString(),
      stop_at: nextOccurrence(stop.value, at ?? new Date())?.toISOString(),
    };
  }
  return { elements, value };
}

/**
 * On this device's clock.
 * @param {string} time such as `07:00`, or nothing
 * @param {Date} after
 */
function nextOccurrence(time, after) {
  if (!time) return null;
  const [hours, minutes] = time.split(":").map(Number);
  const on = (/** @type {number} */ day) =>
    new Date(after.getFullYear(), after.getMonth(), day, hours, minutes);
  return on(after.getDate()) > after ? on(after.getDate()) : on(after.getDate() + 1);
}
