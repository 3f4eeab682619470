// A session's live terminal. The server sends rows of styled text, and takes keys.

import { action } from "./api.js";
import { fill, make, withCode } from "./dom.js";
import { encode, pasted } from "./keys.js";
import { isOpen, openChannel } from "./link.js";
import { store, watch } from "./store.js";

/** @import { Colour, Picture, Run } from "./types.js" */

const PALETTE =
  "2b3040 f2777a 7ccf8a f0c674 7aa6f8 c594e8 66cccc d0d4dc 7d8597 ff9a9c a3e6ad ffe099 a3c2ff ddb8f5 99e6e6 ffffff".split(
    " ",
  );
const LARGEST_PASTE = 512 << 10;
/** @type {[label: string, key: Parameters<typeof encode>[0]][]} For a phone, which has none of them. */
const EXTRA_KEYS = [
  ["Esc", { key: "Escape" }],
  ["Tab", { key: "Tab" }],
  ["↑", { key: "ArrowUp" }],
  ["↓", { key: "ArrowDown" }],
  ["←", { key: "ArrowLeft" }],
  ["→", { key: "ArrowRight" }],
  ["Enter", { key: "Enter" }],
  ["Ctrl-C", { key: "c", ctrlKey: true }],
];

/** @type {import("./types.js").View} */
export function terminal(signal, id) {
  const [screen, ruler, status] = [
    make("div", "screen"),
    make("span", "ruler", "0".repeat(100)),
    make("p", "faint"),
  ];
  const input = make("textarea", {
    "aria-label": "Terminal. Ctrl-\\ leaves it.",
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: "false",
  });
  const glass = make("div", "glass", ruler, screen, input);
  /** @type {ReturnType<typeof openChannel> | null} */
  let channel = null;
  let modes = { application_keys: false, takes_paste: false };
  /** The holder that was last connected to, so that a refusal isn't tried for ever. */
  let tried = /** @type {number | null} */ (null);

  /** @param {string} keys */
  const type = (keys) => void channel?.send({ keys });
  function size() {
    const cell = ruler.getBoundingClientRect();
    const [cols, rows] = [screen.clientWidth / (cell.width / 100), screen.clientHeight / cell.height];
    return { cols: Math.max(20, Math.floor(cols)), rows: Math.max(8, Math.floor(rows)) };
  }

  function connect() {
    const session = store.sessions.get(id);
    if (channel || !isOpen() || !glass.isConnected || signal.aborted) return;
    if (store.outage) tried = null;
    if (!session?.holder_pid) {
      fill(
        status,
        withCode(
          session?.pane
            ? `it runs in the tmux pane ${session.pane}, where \`dogwatch attach\` takes you.`
            : "it has no terminal just now.",
        ),
      );
    } else if (session.holder_pid !== tried && !store.outage) {
      tried = session.holder_pid;
      open();
    }
  }

  function open() {
    channel = openChannel(
      { topic: "terminal", session: id, size: size() },
      {
        /** @param {Picture} picture */
        onNews(picture) {
          paint(screen, (modes = picture).rows);
          glass.dataset.live = "";
        },
        onEnd(why) {
          channel = null;
          if (why === null) tried = null;
          delete glass.dataset.live;
          const again = action("Reconnect", () => ((tried = null), connect()), "quiet");
          fill(
            status,
            withCode(`${why === null ? "the connection was lost" : why || "its terminal has closed"}. `),
            again,
          );
          connect();
        },
      },
    );
    fill(status, "Keys go straight to the agent. Ctrl-\\ leaves the terminal.");
  }

  input.addEventListener("keydown", (event) => {
    if (event.ctrlKey && event.key === "\\") return extras.querySelector("button")?.focus();
    const keys = event.isComposing ? null : encode(event, modes.application_keys);
    if (keys === null) return;
    event.preventDefault();
    type(keys);
  });
  /** @param {Event} event */
  function takeText(event) {
    if (event instanceof InputEvent && event.isComposing) return;
    type(
      event instanceof InputEvent && event.inputType === "deleteContentBackward"
        ? "\x7f"
        : input.value.replaceAll("\n", "\r"),
    );
    input.value = "";
  }
  input.addEventListener("input", takeText);
  input.addEventListener("compositionend", takeText);
  input.addEventListener("paste", (event) => {
    event.preventDefault();
    const text = event.clipboardData?.getData("text") ?? "";
    if (new Blob([text]).size > LARGEST_PASTE) fill(status, "That paste is over the limit of 512 KiB.");
    else type(pasted(text, modes.takes_paste));
  });
  // Not after a drag, which is for copying.
  glass.addEventListener("click", () => getSelection()?.isCollapsed && input.focus({ preventScroll: true }));
  const extras = make(
    "div",
    "buttons keys",
    EXTRA_KEYS.map(([label, key]) => {
      const onclick = () => type(encode(key, modes.application_keys) ?? "");
      // Keeps a phone's keyboard open.
      const onmousedown = (/** @type {Event} */ event) => event.preventDefault();
      return make("button", { type: "button", onclick, onmousedown }, label);
    }),
  );

  const resizes = new ResizeObserver(() => (channel ? channel.send({ size: size() }) : connect()));
  resizes.observe(screen);
  signal.addEventListener("abort", () => (resizes.disconnect(), channel?.close()));
  watch(signal, connect);
  return make("div", "terminal", glass, extras, status);
}

/**
 * @param {HTMLElement} screen
 * @param {Picture["rows"]} rows
 */
function paint(screen, rows) {
  while (screen.children.length > rows.length) screen.lastChild?.remove();
  rows.forEach((runs, place) => {
    const row = screen.children[place] ?? screen.appendChild(make("div"));
    if (runs) fill(row, runs.map(renderRun));
  });
}

/** @param {Run} run */
function renderRun({ text, width, ink, paper, marks = [] }) {
  const element = make("span", marks.join(" "), text);
  element.style.width = `${width}ch`;
  if (ink !== undefined) element.style.setProperty("--pen", colour(ink));
  if (paper !== undefined) element.style.setProperty("--paper", colour(paper));
  return element;
}

/** @param {Colour} given */
function colour(given) {
  if (Array.isArray(given)) return `rgb(${given.join(" ")})`;
  if (given < 16) return `#${PALETTE[given]}`;
  const cube = [36, 6, 1]
    .map((unit) => Math.floor((given - 16) / unit) % 6)
    .map((level) => level && 55 + 40 * level);
  return `rgb(${(given < 232 ? cube : Array(3).fill(8 + 10 * (given - 232))).join(" ")})`;
}
