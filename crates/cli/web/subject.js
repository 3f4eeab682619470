// What the pages of one session and of one job share.

import { fill, make } from "./dom.js";
import { store, watch } from "./store.js";

/**
 * Shows a page for as long as its subject exists, and ends all that the page has started when it is gone.
 * @template Subject
 * @param {AbortSignal} signal
 * @param {() => Subject | undefined} look
 * @param {() => HTMLElement} missing
 * @param {(signal: AbortSignal, subject: Subject) => HTMLElement} build
 */
export function whileItExists(signal, look, missing, build) {
  const element = make("div", "subject");
  /** @type {AbortController | null | undefined} Null while it is shown as missing. */
  let shown;
  signal.addEventListener("abort", () => shown?.abort());
  watch(signal, () => {
    const subject = look();
    if (subject && !shown) {
      shown = new AbortController();
      fill(element, build(shown.signal, subject));
    } else if (!subject && store.isLoaded && shown !== null) {
      shown?.abort();
      shown = null;
      fill(element, make("div", "page", missing()));
    }
  });
  return element;
}

/**
 * @param {string} current
 * @param {[label: string, href: string][]} all
 */
export function tabs(current, all) {
  const links = all.map(([label, href]) =>
    make(
      "a",
      { href, "aria-current": href === current && "page", "data-tab": label, "data-place": href },
      label,
    ),
  );
  return make("nav", { class: "tabs", "aria-label": "Views" }, links);
}
