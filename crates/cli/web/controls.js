// Buttons that act, and telling the person how that went.

import { fill, find, make, withCode } from "./dom.js";

const TOAST_LASTS = { done: 4000, failed: 12_000 };
/** About the time that it takes to notice that a button is no longer the one that was aimed at. */
const DISARMED_FOR = 600;
/** In pixels. After a smaller move, a finger still lands on the button that it was aimed at. */
const SLIGHT_MOVE = 12;

/** @type {WeakMap<Element, { inLayout: number[], onScreen: number[], timer: number }>} */
const places = new WeakMap();
let toastTimer = 0;

/**
 * A button that is busy while its work lasts, and says why if that fails. For a moment after it has appeared or
 * moved it takes no tap, since that was meant for what was there before.
 * @param {string} label
 * @param {() => unknown} work
 * @param {string} [look]
 */
export function action(label, work, look = "") {
  const given = {
    type: "button",
    class: look,
    "data-place": label,
    "data-acts": true,
    "aria-disabled": "true",
  };
  const button = make("button", given, label);
  button.addEventListener("click", async (event) => {
    checkPlace(button);
    if (event.detail === 1 && button.ariaDisabled === "true") {
      // A menu that closed would make it look done.
      event.stopPropagation();
      return event.preventDefault();
    }
    if (button.ariaBusy === "true" || event.detail > 1) return;
    button.ariaBusy = "true";
    await attempt(work);
    button.ariaBusy = "false";
  });
  return button;
}

export function guardButtons() {
  let isDue = false;
  function checkSoon() {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-acts]")]).forEach(checkPlace);
    });
  }
  const attributeFilter = ["hidden", "open"];
  new MutationObserver(checkSoon).observe(document.body, { subtree: true, childList: true, attributeFilter });
  addEventListener("toggle", checkSoon, { capture: true });
  addEventListener("resize", checkSoon);
  addEventListener("input", checkSoon);
  addEventListener("scroll", checkSoon, { capture: true, passive: true });
}

/** @param {HTMLElement} button */
function checkPlace(button) {
  const { x, y } = button.getBoundingClientRect();
  const [inLayout, onScreen, before] = [placeInLayout(button), [x, y], places.get(button)];
  /** @type {(from: number[], to: number[]) => boolean} */
  const isFar = (from, to) => from.some((it, axis) => Math.abs(it - to[axis]) > SLIGHT_MOVE);
  let timer = before?.timer ?? 0;
  // What a person scrolls moves only on screen, and what the browser holds still for them only in the layout.
  if (!before || (isFar(before.inLayout, inLayout) && isFar(before.onScreen, onScreen))) {
    clearTimeout(timer);
    button.ariaDisabled = "true";
    timer = setTimeout(() => (button.ariaDisabled = "false"), DISARMED_FOR);
  }
  places.set(button, { inLayout, onScreen, timer });
}

/**
 * @param {HTMLElement} element
 * @returns {number[]}
 */
function placeInLayout({ offsetLeft, offsetTop, offsetParent }) {
  const [x, y] = offsetParent instanceof HTMLElement ? placeInLayout(offsetParent) : [0, 0];
  return [x + offsetLeft, y + offsetTop];
}

/** Text boxes grow with their text by a style that not every browser has yet. */
export function growBoxes() {
  if (CSS.supports("field-sizing", "content")) return;
  /** @param {Event} event */
  function grow({ target: box }) {
    if (!(box instanceof HTMLTextAreaElement) || box.closest(".glass")) return;
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight + box.offsetHeight - box.clientHeight}px`;
  }
  ["input", "focusin"].forEach((type) => addEventListener(type, grow));
}

/** @param {() => unknown} work */
export async function attempt(work) {
  try {
    await work();
  } catch (failure) {
    toast(withCode(failure instanceof Error ? failure.message : String(failure)));
  }
}

/**
 * It lies over the bar, where it covers nothing that acts, and goes at a tap.
 * @param {string | (string | Node)[]} words
 * @param {string} [look] `done`, or nothing for a failure
 */
export function toast(words, look = "") {
  const toasts = /** @type {HTMLElement} */ (find("#toasts"));
  const dismiss = () => fill(toasts);
  fill(toasts, make("p", { class: `toast ${look}`, onclick: dismiss }, words));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(dismiss, TOAST_LASTS[look === "done" ? "done" : "failed"]);
}
