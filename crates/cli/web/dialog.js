// A small form over the page, for an act that needs a word or a number first.

import { toast } from "./controls.js";
import { fill, make, withCode } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * It stays open, with what was typed and the reason, if `work` fails.
 * @param {string} title
 * @param {Child[]} content
 * @param {string} label of its button
 * @param {() => unknown} work
 */
export function openDialog(title, content, label, work) {
  const problem = make("p", { class: "problem", role: "alert" });
  const submit = make("button", { class: "primary" }, label);
  const cancel = make("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const buttons = make("div", "buttons", cancel, submit);
  const form = make("form", {}, make("h2", {}, title), content, problem, buttons);
  const dialog = make("dialog", { "aria-label": title }, form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaBusy === "true") return;
    submit.ariaBusy = "true";
    try {
      await work();
      dialog.close();
    } catch (failure) {
      const why = withCode(failure instanceof Error ? failure.message : String(failure));
      if (dialog.open) fill(problem, why);
      else toast(why);
    }
    submit.ariaBusy = "false";
  });
  const closed = new AbortController();
  addEventListener("hashchange", () => dialog.close(), { signal: closed.signal });
  dialog.addEventListener("close", () => (closed.abort(), dialog.remove()));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {string} label
 * @param {HTMLElement} field
 */
export function labelled(label, field) {
  return make("label", "labelled", make("span", {}, label), field);
}
