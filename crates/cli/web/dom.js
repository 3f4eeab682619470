// Building the page. Text only ever becomes text nodes, so nobody's markup is read as such.

/** @typedef {Node | string | number | null | undefined | false} Child */

// Control characters, and the overrides that can make a command read as another.
const UNSEEN = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export function inert(text) {
  return text.replaceAll("\r\n", "\n").replace(UNSEEN, (found) => `\\u{${found.charCodeAt(0).toString(16)}}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown>} [given] its classes, or its attributes and `on…` listeners
 * @param {...(Child | Child[])} children
 */
export function make(tag, given = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof given === "string" ? { class: given } : given)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : inert(String(value)));
    }
  }
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const shown = children.flat().filter((child) => child != null && child !== false);
  parent.replaceChildren();
  for (const child of shown) parent.append(child instanceof Node ? child : inert(String(child)));
  return parent;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Makes the children match the items. One that is as it was keeps its element, and so its focus and its text.
 * @template Item
 * @param {Element} parent
 * @param {Item[]} items
 * @param {(item: Item) => Element} draw
 * @returns {boolean} whether any that were there have moved or gone
 */
export function sync(parent, items, draw) {
  const before = [...parent.children];
  const known = new Map(before.map((child) => [drawnFrom.get(child), child]));
  const focused = document.activeElement;
  const wanted = items.map((item) => {
    const source = JSON.stringify(item);
    const element = known.get(source) ?? draw(item);
    known.delete(source);
    drawnFrom.set(element, source);
    return element;
  });
  const kept = new Set(wanted);
  before.filter((child) => !kept.has(child)).forEach((child) => child.remove());
  let next = parent.firstElementChild;
  for (const element of wanted) {
    if (element === next) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement)
    focused.focus();
  return before.some((child, place) => child !== wanted[place]);
}

/**
 * An element that is drawn anew keeps the keyboard's place, if it has the same `data-place` as before.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const place = document.activeElement?.getAttribute("data-place");
  change();
  if (place && document.activeElement === document.body) {
    find(`[data-place="${CSS.escape(place)}"]`)?.focus({ preventScroll: true });
  }
}

/**
 * A box that scrolls by itself, which the keyboard must be able to reach.
 * @param {string} label
 */
export function scrollable(label) {
  return { tabindex: 0, role: "group", "aria-label": label };
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement | null} */ (document.querySelector(selector));
}

/**
 * @param {string} heading
 * @param {...(Child | Child[])} words
 */
export function empty(heading, ...words) {
  return make("div", "empty", make("h2", {}, heading), make("p", {}, ...words));
}

/** @type {Set<string>} Of sessions and jobs. They keep their case at the start of a sentence. */
export const names = new Set();

/**
 * A sentence of dogwatch's own, with its `commands` set apart.
 * @param {string} sentence
 */
export function withCode(sentence, isStart = true) {
  const [first] = sentence.split(/[ ,:;']|\.$/, 1);
  const isWord = /^[a-z]+$/.test(first) && !names.has(first);
  const whole = isStart && isWord ? sentence.charAt(0).toUpperCase() + sentence.slice(1) : sentence;
  return whole.split("`").map((part, place) => (place % 2 ? make("code", {}, part) : part));
}

/**
 * @param {string[]} headings
 * @param {(Child | Child[])[][]} rows
 */
export function table(headings, rows) {
  const head = make(
    "thead",
    {},
    make(
      "tr",
      {},
      headings.map((text) => make("th", { scope: "col" }, text)),
    ),
  );
  const body = make(
    "tbody",
    {},
    rows.map((cells) =>
      make(
        "tr",
        {},
        cells.map((cell) => make("td", {}, cell)),
      ),
    ),
  );
  return make("div", { class: "scrolls", ...scrollable("Table") }, make("table", {}, head, body));
}

/**
 * @template T
 * @param {T[]} items
 * @param {number} size
 */
export function chunks(items, size) {
  const length = Math.ceil(items.length / size);
  return Array.from({ length }, (_, at) => items.slice(at * size, (at + 1) * size));
}
