// Controls that stand in a row on a wide screen, and behind one button on a narrow one.

import { make } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Child } from "./dom.js" */

let count = 0;

/**
 * @param {string} label
 * @param {...(Child | Child[])} items
 */
export function menu(label, ...items) {
  const list = make("div", { class: "menu", id: `menu-${++count}`, popover: true }, ...items);
  const given = { type: "button", class: "quiet opens-menu", "aria-label": label, popovertarget: list.id };
  const button = make("button", given, icon("more"));
  const close = () => list.matches(":popover-open") && list.hidePopover();
  list.addEventListener("beforetoggle", () => {
    const { top, bottom, left, right } = button.getBoundingClientRect();
    const [isLow, isLeft] = [top > innerHeight / 2, left < innerWidth / 2];
    const sides = [
      !isLow && bottom,
      !isLeft && innerWidth - right + 4,
      isLow && innerHeight - top,
      isLeft && left,
    ];
    list.style.inset = sides.map((side) => (side === false ? "auto" : `${side}px`)).join(" ");
    addEventListener("hashchange", close, { once: true });
  });
  list.addEventListener("click", close);
  return { element: make("div", "has-menu", button, list), list };
}
