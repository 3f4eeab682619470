// The scrolling of a conversation.

import { make } from "./dom.js";
import { icon } from "./icons.js";

/** In pixels. */
const NEAR_THE_END = 40;

/**
 * Keeps the end in view until the person scrolls away from it, and then offers the way back.
 * @param {AbortSignal} signal
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 */
export function followEnd(signal, scroller, content) {
  const jump = make(
    "button",
    { type: "button", class: "jump", hidden: true, onclick: goToEnd },
    icon("down"),
    "Jump to latest",
  );
  let [isFollowing, lastTop] = [true, 0];
  const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;
  /** @param {boolean} isOn */
  function follow(isOn) {
    if (isOn !== isFollowing) jump.hidden = isFollowing = isOn;
  }
  function goToEnd() {
    follow(true);
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  }
  /**
   * Not every browser holds the view still when something is put above it.
   * @param {Element} anchor
   * @param {() => void} change
   */
  function keepPlace(anchor, change) {
    const before = anchor.getBoundingClientRect().top;
    change();
    scroller.scrollTop += anchor.getBoundingClientRect().top - before;
    lastTop = scroller.scrollTop;
  }
  scroller.addEventListener("scroll", () => {
    // Growth also takes the end out of view, but only a person goes up.
    follow(isAtEnd() || (isFollowing && scroller.scrollTop >= lastTop));
    lastTop = scroller.scrollTop;
  });
  // What a person opens is what they want to see.
  content.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest(".entry :is(summary, button)"))) return;
    follow(false);
    requestAnimationFrame(() => requestAnimationFrame(() => follow(isAtEnd())));
  });
  const growth = new ResizeObserver(() => isFollowing && goToEnd());
  [scroller, content].forEach((it) => growth.observe(it));
  signal.addEventListener("abort", () => growth.disconnect());
  return { jump, keepPlace, goToEnd };
}
