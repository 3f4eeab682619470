// A box over the terminal, for a paste that the page can't read by itself or that needs a second look.

import { fill, make } from "./dom.js";

/**
 * @param {(text: string) => boolean} send whether it went
 * @param {() => void} onClose
 */
export function pasteBox(send, onClose) {
  const advice = make("p", { role: "status" });
  const text = make("textarea", {
    "aria-label": "Text to paste",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const buttons = [
    make("button", { type: "button", onclick: close }, "Cancel"),
    make(
      "button",
      { type: "button", class: "primary", onclick: () => send(text.value) && close() },
      "Paste it",
    ),
  ];
  const element = make(
    "div",
    { class: "paste-box", hidden: true },
    advice,
    text,
    make("div", "buttons", buttons),
  );
  element.addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && close());

  function close() {
    element.hidden = true;
    text.value = "";
    onClose();
  }
  /** @param {string} why */
  function open(why, given = "") {
    fill(advice, why);
    text.value = given;
    element.hidden = false;
    text.focus({ preventScroll: true });
  }
  return { element, open };
}
