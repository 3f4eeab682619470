// What a terminal sends for each key.

/** @type {Record<string, string>} The last letter of each one's sequence. */
const ARROWS = { ArrowUp: "A", ArrowDown: "B", ArrowRight: "C", ArrowLeft: "D", Home: "H", End: "F" };
/** @type {Record<string, string>} */
const OTHERS = {
  Enter: "\r",
  Backspace: "\x7f",
  Tab: "\t",
  Escape: "\x1b",
  Insert: "\x1b[2~",
  Delete: "\x1b[3~",
  PageUp: "\x1b[5~",
  PageDown: "\x1b[6~",
};

/**
 * `null` for plain text, which comes as input, and for the browser's own shortcuts.
 * @param {{ key: string, ctrlKey?: boolean, altKey?: boolean, shiftKey?: boolean, metaKey?: boolean }} pressed
 * @param {boolean} hasApplicationKeys
 */
export function encode(
  { key, ctrlKey = false, altKey = false, shiftKey = false, metaKey = false },
  hasApplicationKeys,
) {
  if (metaKey) return null;
  const modifiers = 1 + Number(shiftKey) + 2 * Number(altKey) + 4 * Number(ctrlKey);
  if (Object.hasOwn(ARROWS, key)) {
    return (modifiers > 1 ? `\x1b[1;${modifiers}` : hasApplicationKeys ? "\x1bO" : "\x1b[") + ARROWS[key];
  }
  if (key === "Tab" && shiftKey) return "\x1b[Z";
  // Agents take Alt+Enter for a new line, in any terminal.
  if (Object.hasOwn(OTHERS, key))
    return (altKey || (shiftKey && key === "Enter") ? "\x1b" : "") + OTHERS[key];
  if (ctrlKey && !altKey && !shiftKey && /^[a-uw-z[\]]$/.test(key))
    return String.fromCharCode(key.charCodeAt(0) & 0x1f);
  return altKey && !ctrlKey && /^[a-z]$/.test(key) ? `\x1b${key}` : null;
}

/**
 * Without control characters, so that none can end the paste or act as a key.
 * @param {string} text
 * @param {boolean} takesPaste
 */
export function pasted(text, takesPaste) {
  const plain = text.replace(/\r?\n/g, "\r").replace(/[^\P{Cc}\r\t]/gu, "");
  return takesPaste ? `\x1b[200~${plain}\x1b[201~` : plain;
}
