// Starting a session, or adding jobs.

import { pendingAct, Refusal, request } from "./api.js";
import { action, toast } from "./controls.js";
import { fill, make, withCode } from "./dom.js";
import { draft, keepTyped } from "./drafts.js";
import { age, counted } from "./format.js";
import { field, tick } from "./start-fields.js";
import { moreOptions } from "./start-options.js";
import { placePicker } from "./start-place.js";
import { jobsPlan } from "./start-plan.js";

/** @import { Added, Launched } from "./start-types.js" */

/** Both forms have one slot, since they have one draft. */
const SLOT = "start";
const CHECKBOX = /^[\s\W\d]*\[.?\]/mu;

/** What is under way, for a page that comes upon it. */
const begun = draft("start/begun");
/** @type {Promise<unknown> | null} The act whose end is looked after, whichever page is shown by then. */
let followed = null;
/** @type {{ showEnd: (error: import("./dom.js").Child[] | null) => void, signal: AbortSignal } | null} */
let shown = null;

/** @type {import("./types.js").View} */
export function startWork(signal, kind = "") {
  const isJobs = kind === "jobs";
  const more = moreOptions(signal, isJobs, () => changed());
  const place = placePicker(signal, isJobs, () => changed(), more.check);
  const plan = jobsPlan(signal, () => draw());
  const text = make("textarea", { name: "text", rows: 6 });
  const textHint = isJobs
    ? withCode("Plain text is one job. In a checklist, each `- [ ] item` is one.")
    : "Its first message. Without one, it waits for you.";
  const asOne = tick("Add the whole text as one job", { name: "as_one" });
  const fields = make("fieldset", "start-fields", place.element, field("Task", text, textHint), more.element);
  const button = action(isJobs ? "Add job" : "Start", submit, "primary");
  const error = make("div", { class: "start-error", role: "alert" });
  const progress = make("p", { class: "start-progress", role: "status" });
  const environment = make("p", "start-environment");
  // What comes and goes is under the button, so that it never moves.
  const outcome = make("div", "start-outcome", error, progress, environment, asOne.element, plan.element);
  const form = make(
    "form",
    { class: "panel", onsubmit: stay, onkeydown: submitByKey },
    fields,
    button,
    outcome,
  );
  let isBusy = false;

  function body() {
    const common = { ...place.value(), ...more.value(), text: text.value };
    return isJobs ? { ...common, as_one: asOne.input.checked && CHECKBOX.test(text.value) } : common;
  }

  function changed() {
    if (isJobs && !isBusy) plan.expect(place.offer() && text.value.trim() ? body() : null, place.host());
    draw();
  }

  function draw() {
    const [offer, count] = [place.offer(), plan.shown()?.added.length ?? 1];
    place.describe();
    if (offer) more.preset(place.presets());
    more.draw(offer, place.host(), place.project() ?? plan.projectAt(place.host(), place.value().directory));
    if (isJobs) button.textContent = count > 1 ? `Add ${count} jobs` : "Add job";
    [button.disabled, fields.disabled, asOne.input.disabled] = [isBusy || !offer, isBusy, isBusy];
    asOne.element.hidden = !isJobs || !CHECKBOX.test(text.value);
    const who = isJobs ? "Agents and checks get" : "It gets";
    fill(environment, offer && withCode(`${who} the environment of ${offer.environment}.`));
  }

  async function submit() {
    if (isBusy) return;
    if (pendingAct(SLOT)) return takeUp();
    fill(error);
    const [sent, host, meantAt] = [body(), place.host(), Date.now()];
    isBusy = true;
    draw();
    const obstacle = isJobs ? await checkPlan() : null;
    if (signal.aborted) return;
    if (obstacle) return showEnd(withCode(obstacle));
    const slow =
      "worktree" in sent && sent.worktree !== false
        ? "Making the worktree and running its set-up"
        : "Starting";
    begun.set({ at: new Date().toISOString(), doing: isJobs ? "Adding" : slow });
    place.remember();
    follow(
      request("POST", isJobs ? "/page/jobs" : "/page/sessions", { body: sent, host, slot: SLOT, meantAt }),
    );
  }

  /** Why nothing is to be added yet. A checklist is added only as the person has seen it read. */
  async function checkPlan() {
    if (!text.value.trim()) return "write what the agent is to do";
    const seen = plan.shown();
    try {
      const { added, is_checklist } = await plan.now(body(), place.host());
      if (added.length === 0) return "nothing is new, so nothing was added";
      const count = counted(added.length, "job");
      const isAsSeen =
        is_checklist === Boolean(seen?.is_checklist) && added.length === (seen?.added.length ?? 1);
      return isAsSeen ? null : `this makes ${count}, as shown below; press the button again to go ahead`;
    } catch (refusal) {
      plan.clear();
      return /** @type {Refusal} */ (refusal).message;
    }
  }

  function takeUp() {
    const act = pendingAct(SLOT);
    if (act) follow(act);
  }

  /** @param {Promise<Launched | Added>} act */
  function follow(act) {
    const { at = new Date().toISOString(), doing = "Starting" } = begun.get() ?? {};
    isBusy = true;
    fill(progress, `${doing}… `, make("span", { "aria-hidden": "true" }, age(at)));
    draw();
    requestAnimationFrame(() => progress.scrollIntoView({ block: "nearest" }));
    if (followed) return;
    const told = plan.shown()?.notices ?? [];
    followed = act
      .then((result) => conclude(result, told, () => (forgetTyped(), more.forget())), refused)
      .finally(() => ((followed = null), begun.clear()));
  }

  /** @param {import("./dom.js").Child[] | null} words */
  function showEnd(words) {
    isBusy = false;
    fill(progress);
    fill(error, words && make("p", {}, words));
    draw();
    error.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  function submitByKey({ key, ctrlKey, metaKey, isComposing }) {
    if (key === "Enter" && (ctrlKey || metaKey) && !isComposing) button.click();
  }

  const forgetTyped = keepTyped(form, "start/typed");
  form.addEventListener("input", () => (fill(error), changed()));
  more.openIfUsed();
  shown = { showEnd, signal };
  takeUp();
  draw();
  const heading = make("h1", {}, isJobs ? "New jobs" : "New session");
  return make("div", "page start", make("div", "page-head", heading, kinds(isJobs)), form);
}

/** @param {boolean} isJobs */
function kinds(isJobs) {
  return make(
    "div",
    { class: "start-kinds", role: "group", "aria-label": "What to start" },
    make("a", { href: "#/new", "aria-current": !isJobs && "page" }, "Session"),
    make("a", { href: "#/new/jobs", "aria-current": isJobs && "page" }, "Jobs"),
  );
}

/**
 * @param {Launched | Added} result
 * @param {string[]} told the notices that the dry run has shown
 * @param {() => void} forget
 */
function conclude(result, told, forget) {
  const [href, done] = destination(result);
  if ("session" in result && result.failure) {
    return fail([...withCode(result.failure), " ", make("a", { href }, `Open ${result.session.name}`)]);
  }
  forget();
  const isHere = shown?.signal.aborted === false;
  const notices = [...(isHere ? [] : [done]), ...result.notices.filter((notice) => !told.includes(notice))];
  if (isHere) location.hash = href;
  if (notices.length === 0) return;
  toast(
    notices.map((notice) => make("span", {}, withCode(notice))),
    "notices",
  );
}

/** @param {Launched | Added} result */
function destination(result) {
  if ("session" in result) return [`#/session/${result.session.id}`, `started ${result.session.name}`];
  const { added } = result;
  return [added.length === 1 ? `#/job/${added[0].name}` : "#/jobs", `added ${counted(added.length, "job")}`];
}

/** @param {Error} refusal */
function refused(refusal) {
  const isUncertain = refusal instanceof Refusal && refusal.code === "cut";
  const [sentence, ...output] = refusal.message.split("\n");
  const look = [". Look at ", make("a", { href: "#/" }, "the sessions"), " or "];
  const advice = [...look, make("a", { href: "#/jobs" }, "the jobs"), " before you try again."];
  const printed = output.length > 0 ? [make("samp", {}, output.join("\n"))] : [];
  fail([...withCode(sentence), ...(isUncertain ? advice : []), ...printed]);
}

/** @param {(string | Node)[]} words */
function fail(words) {
  if (shown?.signal.aborted === false) shown.showEnd(words);
  else toast(words);
}

/** @param {Event} event */
function stay(event) {
  event.preventDefault();
}
