// Which jobs a text would become, by a dry run.

import { request } from "./api.js";
import { fill, make, withCode } from "./dom.js";
import { counted } from "./format.js";

/** @import { Added, Project } from "./start-types.js" */

const AFTER_TYPING = 400;
const MOST_SHOWN = 100;

/**
 * @param {AbortSignal} signal
 * @param {() => void} changed when another plan is shown
 */
export function jobsPlan(signal, changed) {
  const element = make("div", { class: "start-plan", "aria-live": "polite" });
  /** @type {Added | null} */
  let shown = null;
  let [timer, turn] = [0, 0];
  /** @type {Map<string, string>} By host and typed directory. A later dry run that fails doesn't undo it. */
  const repositories = new Map();

  /**
   * Makes a dry run once the typing pauses.
   * @param {{ directory: string } | null} form
   * @param {string} host
   */
  function expect(form, host) {
    clearTimeout(timer);
    turn++;
    if (form) timer = setTimeout(() => signal.aborted || now(form, host).catch(() => {}), AFTER_TYPING);
    else clear();
  }

  /**
   * @param {{ directory: string }} form
   * @param {string} host
   * @returns {Promise<Added>}
   */
  async function now(form, host) {
    clearTimeout(timer);
    const own = ++turn;
    const asked = request("POST", "/page/jobs", {
      body: { ...form, dry_run: true },
      host,
      isRepeatable: true,
      signal,
    });
    /** @type {(plan: Added | null, nodes: import("./dom.js").Child[]) => void} */
    const show = (plan, nodes) => {
      if (plan?.added[0]) repositories.set(`${host}:${form.directory}`, plan.added[0].repository);
      if (own !== turn) return;
      shown = plan;
      fill(element, nodes);
      changed();
    };
    await asked.then(
      (plan) => show(plan, describe(plan)),
      (refusal) => show(null, [notice(refusal.message)]),
    );
    return asked;
  }

  function clear() {
    shown = null;
    fill(element);
  }

  /**
   * What dry runs have told of a directory that is not among the known projects.
   * @param {string} host
   * @param {string} directory
   * @returns {Project}
   */
  function projectAt(host, directory) {
    return { repository: repositories.get(`${host}:${directory}`) ?? null, check: null };
  }

  return { element, expect, now, clear, projectAt, shown: () => shown };
}

/** @param {Added} plan */
function describe({ added, known, notices, is_checklist }) {
  const heading = is_checklist ? `A checklist of ${counted(added.length, "new job")}` : "One job";
  const rows = added
    .slice(0, MOST_SHOWN)
    .map(({ name, title, after }) =>
      make(
        "li",
        {},
        make("b", {}, name),
        " ",
        title,
        after.length > 0 && make("small", {}, `after ${some(after)}`),
      ),
    );
  return [
    make("h2", {}, heading, added[0] && `, in the batch ${added[0].batch}`),
    rows.length > 0 && make("ol", {}, rows),
    added.length > MOST_SHOWN && make("p", "faint", `And ${added.length - MOST_SHOWN} more.`),
    is_checklist && make("p", "faint", "Only its open items count, each with what is indented under it."),
    known.length > 0 && notice(`already added, and left as they are: ${some(known)}`),
    ...notices.slice(0, MOST_SHOWN).map(notice),
  ];
}

/** @param {string[]} names */
function some(names, most = 10) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

/** @param {string} sentence */
function notice(sentence) {
  return make("p", "start-notice", withCode(sentence));
}
