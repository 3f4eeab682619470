// A session's live terminal: its screen, and the keys under it.

import { make, sync, withCode } from "./dom.js";
import { followGestures } from "./gestures.js";
import { keyboard } from "./keyboard.js";
import { encode, pasted } from "./keys.js";
import { pasteBox } from "./paste.js";
import { paint } from "./screen.js";
import { viewer } from "./viewer.js";

/** @import { Picture } from "./types.js" */
/** @import { Pressed } from "./keyboard.js" */

const LARGEST_PASTE = 512 << 10;
/** Each new size makes an agent draw everything again. */
const RESIZE_AFTER = 100;
const MOST_ROWS_AT_ONCE = 1000;
/** @type {[label: string, key: Pressed | "paste", name?: string][]} For a phone, which has none of them. */
const EXTRA_KEYS = [
  ["Esc", { key: "Escape" }],
  ["Tab", { key: "Tab" }],
  ["Ctrl-C", { key: "c", ctrlKey: true }],
  ["Paste", "paste"],
  ["PgUp", { key: "PageUp", shiftKey: true }],
  ["PgDn", { key: "PageDown", shiftKey: true }],
  ["←", { key: "ArrowLeft" }, "Left"],
  ["↑", { key: "ArrowUp" }, "Up"],
  ["↓", { key: "ArrowDown" }, "Down"],
  ["→", { key: "ArrowRight" }, "Right"],
  ["Enter", { key: "Enter" }],
];

/** @type {import("./types.js").View} */
export function terminal(signal, id) {
  const [screen, ruler, composed] = [
    make("div", { class: "screen", role: "group", "aria-label": "Screen" }),
    make("span", { class: "ruler", "aria-hidden": "true" }, "0".repeat(100)),
    make("span"),
  ];
  const notices = make("div", { class: "terminal-notices", role: "status" });
  const latest = button("Back to the bottom", () => tell("bottom"), { class: "to-bottom", hidden: true });
  /** @type {Picture | null} */
  let picture = null;
  const input = keyboard({
    type,
    paste,
    actionOf,
    showComposed,
  });
  const focus = () => input.box.focus({ preventScroll: true });
  const box = pasteBox(sendPaste, focus);
  const glass = make("div", "glass", ruler, screen, make("div", "composing", composed), input.box);
  const stopFlick = followGestures(glass, () => cell().height, scroll);
  const line = viewer(signal, id, { size, onPicture, onChange: draw, onLoss: input.forget });

  /** @param {unknown} message */
  function tell(message) {
    stopFlick();
    line.send(message);
  }
  /** @param {string} keys */
  function type(keys) {
    stopFlick();
    return line.type(keys);
  }
  /** @param {string} word */
  function showComposed(word) {
    composed.textContent = word;
    if (word && picture?.rows_back) tell("bottom");
  }
  /** @param {string} text */
  function paste(text) {
    if (picture?.takes_paste || !/[\r\n]/.test(text)) sendPaste(text);
    else box.open("This program can't tell a paste from typing, so it will take each line as entered.", text);
  }
  /** @param {string} text */
  function sendPaste(text) {
    if (new Blob([text]).size <= LARGEST_PASTE)
      return !text || type(pasted(text, Boolean(picture?.takes_paste)));
    line.warn("That paste is over the limit of 512 KiB, and wasn't sent.");
    return false;
  }
  async function pasteClipboard() {
    // A page without TLS has no clipboard, and a browser may refuse.
    const text = await navigator.clipboard?.readText?.().catch(() => "");
    if (text) paste(text);
    else box.open("The clipboard has no text that this page can read. Paste into this box.");
  }
  /** @param {Pressed} pressed */
  function actionOf(pressed) {
    if (pressed.ctrlKey && pressed.key === "\\") return () => extras[0].focus();
    const pages = pressed.shiftKey && !picture?.takes_wheel && { PageUp: 1, PageDown: -1 }[pressed.key];
    if (pages) return () => tell({ wheel: { rows: pages * (size().rows - 2), col: 0, row: 0 } });
    const keys = encode(pressed, Boolean(picture?.application_keys));
    return keys === null ? null : () => void type(keys);
  }
  /** @type {Parameters<typeof followGestures>[2]} */
  function scroll(by, { clientX, clientY }) {
    const [{ left, top }, { width, height }] = [screen.getBoundingClientRect(), cell()];
    const [col, row] = [(clientX - left) / width, (clientY - top) / height].map((it) =>
      Math.max(0, Math.floor(it)),
    );
    line.send({ wheel: { rows: Math.max(-MOST_ROWS_AT_ONCE, Math.min(MOST_ROWS_AT_ONCE, by)), col, row } });
  }

  function cell() {
    const { width, height } = ruler.getBoundingClientRect();
    return { width: width / 100, height };
  }
  function size() {
    const [cols, rows] = [screen.clientWidth / cell().width, screen.clientHeight / cell().height];
    return { cols: Math.max(20, Math.floor(cols) || 0), rows: Math.max(4, Math.floor(rows) || 0) };
  }
  /** @param {Picture} news */
  function onPicture(news) {
    paint(screen, (picture = news).rows);
    glass.style.setProperty("--row", String(news.cursor[0]));
    glass.style.setProperty("--col", String(news.cursor[1]));
  }
  function draw() {
    const { trouble, canReconnect, warning, isWaiting } = line.status();
    glass.toggleAttribute("data-live", !trouble);
    screen.ariaDisabled = String(Boolean(trouble));
    latest.hidden = Boolean(trouble) || !picture?.rows_back;
    const shown = [
      { words: trouble, label: canReconnect && "Reconnect" },
      { words: warning, label: !isWaiting && "OK" },
    ];
    sync(
      notices,
      shown.filter((it) => it.words),
      ({ words, label }) => {
        const act = label && button(label, label === "OK" ? () => line.warn("") : line.reconnect);
        return make("p", {}, make("span", {}, withCode(words)), act);
      },
    );
  }

  const extras = EXTRA_KEYS.map(([label, key, name]) => {
    function press() {
      input.finishWord();
      void (key === "paste" ? pasteClipboard() : actionOf(key)?.());
    }
    return button(label, press, { "aria-label": name });
  });
  // Not after a drag, which is for copying.
  glass.addEventListener("click", () => getSelection()?.isCollapsed && focus());
  let resizeTimer = 0;
  const resizes = new ResizeObserver(() => {
    clearTimeout(resizeTimer);
    line.start();
    resizeTimer = setTimeout(line.resize, RESIZE_AFTER);
  });
  resizes.observe(screen);
  signal.addEventListener("abort", () => resizes.disconnect());
  return make(
    "div",
    "terminal",
    make("div", "stage", glass, latest, box.element, notices),
    make("div", { class: "keys", role: "group", "aria-label": "Keys" }, extras),
    make(
      "p",
      "faint",
      "Keys go straight to the agent. Shift+PgUp scrolls back, and Ctrl-\\ leaves the terminal.",
    ),
  );
}

/**
 * One that leaves the focus where it is, and so a phone's keyboard open.
 * @param {string} label
 * @param {() => void} onclick
 * @param {Record<string, unknown>} [more]
 */
function button(label, onclick, more = {}) {
  const onmousedown = (/** @type {Event} */ event) => event.preventDefault();
  return make("button", { type: "button", onclick, onmousedown, ...more }, label);
}
