// Turns what a keyboard does to a text box into keys. A phone's keyboard presses few: it composes words, inserts
// them and corrects them. So the box keeps the latest text, and each change to that is typed as a difference.

import { make } from "./dom.js";

/** @typedef {Parameters<typeof import("./keys.js").encode>[0]} Pressed */

/** Some keyboards say nothing of a Backspace that has nothing to delete. */
const PADDING = " ";
const LONGEST_KEPT = 500;
/** The code of any key that an input method has taken for itself. */
const OF_INPUT_METHOD = 229;
/** How long after a key has ended a word its input method may still commit it. */
const LATE_COMMIT_MS = 1000;
const GRAPHEMES = new Intl.Segmenter();

/**
 * @param {object} terminal
 * @param {(keys: string) => void} terminal.type
 * @param {(text: string) => void} terminal.paste
 * @param {(pressed: Pressed) => (() => void) | null} terminal.actionOf null for text, and for the browser's keys
 * @param {(word: string) => void} terminal.showComposed
 */
export function keyboard({ type, paste, actionOf, showComposed }) {
  const box = make("textarea", {
    "aria-label": "Terminal. Ctrl-\\ leaves it.",
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: "false",
  });
  /** The start of the box, which the program has had. */
  let typed = "";
  let composed = "";
  let [isComposing, wasComposing] = [false, false];
  /** @type {{ word: string, at: number } | null} */
  let cutShort = null;
  let timer = 0;

  function reset() {
    box.value = typed = PADDING;
    showComposed((composed = ""));
  }

  function settle() {
    clearTimeout(timer);
    const { kept, erased, added } = difference(typed, box.value);
    if (erased) type("\x7f".repeat(erased));
    if (isComposing) {
      typed = kept;
      return showComposed((composed = added));
    }
    const repeated = cutShort && Date.now() - cutShort.at < LATE_COMMIT_MS && cutShort.word;
    const isEnter = added === "\n" || (wasComposing && /^\S+\n$/.test(added));
    wasComposing = false;
    typed = box.value;
    showComposed((composed = ""));
    if (!added && !erased) return;
    cutShort = null;
    if (added === repeated) return reset();
    if (isEnter) [added.slice(0, -1), "\r"].filter(Boolean).forEach(type);
    else if (/\p{Cc}/u.test(added) || added.length > LONGEST_KEPT) paste(added);
    else if (added) type(added);
    if (/\p{Cc}/u.test(added) || !typed.startsWith(PADDING) || typed.length > LONGEST_KEPT) reset();
  }

  /** Sends the word that is being composed, and forgets the text, which a key may change beyond our knowledge. */
  function finishWord() {
    settle();
    const word = composed;
    if (isComposing && document.activeElement === box) {
      // The only way to make every input method let go of it.
      box.blur();
      box.focus({ preventScroll: true });
    }
    isComposing = false;
    settle();
    reset();
    if (word) cutShort = { word, at: Date.now() };
  }

  box.addEventListener("keydown", (event) => {
    if (event.keyCode === OF_INPUT_METHOD) return;
    cutShort = null;
    const act = actionOf(event);
    if (!act) return;
    event.preventDefault();
    finishWord();
    act();
  });
  // One insertion of several lines comes as an `input` for each, so it is over only when something else begins.
  box.addEventListener("beforeinput", () => isComposing || box.value === typed || settle());
  box.addEventListener("input", settleSoon);
  box.addEventListener("compositionstart", () => {
    settle();
    [isComposing, wasComposing, cutShort] = [true, true, null];
  });
  box.addEventListener("compositionend", () => {
    isComposing = false;
    settleSoon();
  });
  box.addEventListener("paste", (event) => {
    event.preventDefault();
    finishWord();
    paste(event.clipboardData?.getData("text") ?? "");
  });
  function settleSoon() {
    clearTimeout(timer);
    timer = setTimeout(settle);
  }

  reset();
  /** For when keys were lost, so that no correction erases what the program never had. */
  const forget = () => void (isComposing || reset());
  return { box, finishWord, forget };
}

/**
 * How to get from one text to the other with Backspace and typing.
 * @param {string} before
 * @param {string} after
 */
function difference(before, after) {
  const [old, fresh] = [before, after].map((text) => [...GRAPHEMES.segment(text)].map((it) => it.segment));
  const differs = after.startsWith(before) ? -1 : old.findIndex((it, place) => it !== fresh[place]);
  const same = differs < 0 ? old.length : differs;
  const kept = old.slice(0, same).join("");
  return { kept, erased: old.length - same, added: after.slice(kept.length) };
}
