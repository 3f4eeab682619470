// The labelled fields of the form that starts work.

import { make, sync } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Agent } from "./start-types.js" */
/** @typedef {{ value: string, label: string, disabled?: boolean }} Option */

/**
 * Its id is `start-` and its label, such as `start-project`, unless it has one.
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child | Child[]} [hint]
 */
export function field(label, control, hint) {
  const id = (control.id ||= `start-${label.toLowerCase().replaceAll(" ", "-")}`);
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  const described = hint && make("small", { id: `${id}-hint` }, hint);
  return make("div", "start-field", make("label", { for: id }, label), control, described);
}

/**
 * For names, paths and commands, which a phone's keyboard must leave as they are typed.
 * @param {Record<string, unknown>} given
 */
export function exactInput(given) {
  const exact = { autocapitalize: "none", autocomplete: "off", autocorrect: "off", spellcheck: "false" };
  return make("input", { ...exact, ...given });
}

/**
 * @param {string} label
 * @param {Record<string, unknown>} given
 * @param {string} [hint]
 */
export function tick(label, given, hint) {
  const input = make("input", { type: "checkbox", ...given });
  return {
    input,
    element: make("label", "start-tick", input, make("span", {}, label, hint && make("small", {}, hint))),
  };
}

/**
 * It selects `wanted` if that is among them, and otherwise the first.
 * @param {HTMLSelectElement} select
 * @param {Option[]} options
 * @param {string | undefined} wanted
 */
export function offerOptions(select, options, wanted) {
  sync(select, options, ({ value, label, disabled }) =>
    // An attribute would have its control characters escaped.
    Object.assign(make("option", { disabled }, label), { value }),
  );
  select.value = (options.find(({ value }) => value === wanted) ?? options[0])?.value ?? "";
}

/**
 * @param {Agent[]} agents
 * @param {boolean} isForJobs
 */
export function agentOptions(agents, isForJobs) {
  return agents
    .filter((agent) => !(isForJobs && agent.is_plain))
    .map(({ name, profile_of }) => ({ value: name, label: profile_of ? `${name} (${profile_of})` : name }));
}
