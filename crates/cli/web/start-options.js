// What is under "More" in the form that starts work.

import { make, sync } from "./dom.js";
import { draft } from "./drafts.js";
import { batchFields } from "./start-batch.js";
import { agentOptions, exactInput, field, offerOptions, tick } from "./start-fields.js";
import { store, watch } from "./store.js";

/** @import { Offer, Presets, Project } from "./start-types.js" */

const MOST_PREREQUISITES = 200;
const SWITCHES = /** @type {const} */ (["worktree", "until_done", "headless"]);

/**
 * Both forms have all the fields, and hide the other's, so that a change of form loses nothing.
 * @param {AbortSignal} signal
 * @param {boolean} isJobs
 * @param {() => void} changed when a ticked prerequisite comes or goes
 */
export function moreOptions(signal, isJobs, changed) {
  // Their options come later than the draft is restored.
  const picks = draft("start/picks");
  /** @type {{ review: string, after: string[] }} */
  const picked = picks.get() ?? { review: "", after: [] };
  /** @type {{ host: string, repository: string | null }} */
  let place = { host: "", repository: null };

  const name = exactInput({ name: "name", placeholder: isJobs ? "From its first words" : "The directory's" });
  const worktree = tick("In a worktree", { name: "worktree" }, "On a new branch, after the project's set-up");
  const untilDone = tick(
    "Until done",
    { name: "until_done" },
    "It is told to carry on until it marks its task",
  );
  const headless = tick("Headless", { name: "headless" }, "Without the agent's terminal interface");
  const switches = { worktree, until_done: untilDone, headless };
  /** @type {Presets | undefined} */
  let presets;
  const hold = tick("Hold", { name: "hold" }, "Nothing starts until you release it");
  const check = exactInput({ name: "check" });
  const batch = batchFields();
  const review = make("select", {
    oninput: () => picks.set(Object.assign(picked, { review: review.value })),
  });
  const prerequisites = make("div", { class: "start-after", oninput: pickPrerequisites });
  const after = make("fieldset", {}, make("legend", {}, "After"), prerequisites);
  const tokens = exactInput({ name: "tokens", placeholder: "e.g. 2M" });
  const cost = exactInput({ name: "cost", placeholder: "e.g. $5" });
  const memory = exactInput({ name: "memory", placeholder: "e.g. 4G" });

  const element = make(
    "details",
    {},
    make("summary", {}, "More"),
    make(
      "div",
      "start-fields",
      field("Name", name),
      make(
        "div",
        { class: "start-fields", hidden: !isJobs },
        field("Check", check, "It runs the agent's code with your rights, outside the agent's sandbox."),
        field("Reviewer", review),
        after,
      ),
      make(
        "div",
        {},
        make("div", { hidden: isJobs }, worktree.element, untilDone.element),
        make("div", { hidden: !isJobs }, hold.element),
        headless.element,
      ),
      make(
        "fieldset",
        {},
        make("legend", {}, isJobs ? "Caps for each job" : "Caps"),
        make("div", "start-caps", field("Tokens", tokens), field("Cost", cost), field("Memory", memory)),
      ),
      make("div", { class: "start-fields", hidden: !isJobs }, batch.elements),
    ),
  );

  function ticked() {
    return [...prerequisites.querySelectorAll("input")].filter((it) => it.checked).map((it) => it.value);
  }

  function pickPrerequisites() {
    picks.set(Object.assign(picked, { after: ticked() }));
  }

  function drawPrerequisites() {
    const before = ticked().join();
    const open = [...store.jobs.values()].filter(
      ({ name, repository, state }) =>
        repository === place.repository &&
        (name.split("@")[1] ?? "localhost") === place.host &&
        !["accepted", "cancelled"].includes(state),
    );
    const listed = open.filter(({ name }, at) => at < MOST_PREREQUISITES || picked.after.includes(name));
    sync(
      prerequisites,
      listed.map(({ name, title }) => ({ name, title })).sort((a, b) => a.name.localeCompare(b.name)),
      ({ name, title }) => tick(name, { value: name, checked: picked.after.includes(name) }, title).element,
    );
    after.hidden = listed.length === 0;
    if (ticked().join() !== before) changed();
  }

  /**
   * @param {Offer | null} offer
   * @param {string} host
   * @param {Project} project
   */
  function draw(offer, host, { repository, check: usual }) {
    check.placeholder = usual ?? "e.g. cargo test";
    offerOptions(
      review,
      [{ value: "", label: "None" }, ...agentOptions(offer?.agents ?? [], true)],
      picked.review,
    );
    if (!isJobs || (place.host === host && place.repository === repository)) return;
    place = { host, repository };
    drawPrerequisites();
  }

  /** @param {Presets | undefined} chosen The ticks follow the profile, and can be changed after that. */
  function preset(chosen) {
    for (const key of SWITCHES.filter((it) => Boolean(chosen?.[it]) !== Boolean(presets?.[it]))) {
      switches[key].input.checked = Boolean(chosen?.[key]);
      element.open ||= Boolean(chosen?.[key]);
    }
    presets = chosen;
  }

  /** @param {keyof typeof switches} key It is left to a profile that agrees, which may also name a branch. */
  function choice(key) {
    const { checked } = switches[key].input;
    return checked && presets?.[key] ? undefined : checked;
  }

  function own() {
    if (!isJobs) return { worktree: choice("worktree"), until_done: choice("until_done") };
    const { checked } = hold.input;
    return { check: check.value, review: review.value, after: ticked(), hold: checked, ...batch.value() };
  }

  function value() {
    const caps = { tokens: tokens.value, cost: cost.value, memory: memory.value };
    return { name: name.value, headless: choice("headless"), caps, ...own() };
  }

  /** So that no choice from an earlier visit applies unseen. */
  function openIfUsed() {
    element.open = isUsed({ ...value(), ...(isJobs && picked) });
  }

  watch(signal, (update) => {
    if (isJobs && update && (update.whole || update.jobs.length + update.removed_jobs.length > 0)) {
      drawPrerequisites();
    }
  });
  return { element, draw, preset, value, openIfUsed, check: () => check.value.trim(), forget: picks.clear };
}

/**
 * @param {unknown} value of a field, or of several
 * @returns {boolean}
 */
function isUsed(value) {
  return value instanceof Object ? Object.values(value).some(isUsed) : Boolean(value);
}
