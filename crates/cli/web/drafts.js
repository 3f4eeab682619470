// What a person has typed and not yet sent. It outlasts a reload, and is the same in every tab.

const PREFIX = "draft/";
/** Drafts for sessions and requests that are long gone would fill the browser's storage. */
const KEPT_FOR = 30 * 86_400_000;

/** @type {Map<string, string>} What the browser had no room for. It lasts until the page is closed. */
const unsaved = new Map();

/** @param {string} name */
export function draft(name) {
  const key = PREFIX + name;
  function clear() {
    unsaved.delete(key);
    localStorage.removeItem(key);
  }
  return {
    name,
    /** @returns {any} */
    get: () => parse(unsaved.get(key) ?? localStorage.getItem(key))?.value,
    /** @param {unknown} value */
    set(value) {
      const json = JSON.stringify({ at: Date.now(), value });
      clear();
      try {
        localStorage.setItem(key, json);
      } catch {
        unsaved.set(key, json);
      }
    },
    clear,
  };
}

/** @param {string} start */
export function draftsUnder(start) {
  const keys = [...Object.keys(localStorage), ...unsaved.keys()];
  return keys.filter((key) => key.startsWith(PREFIX + start)).map((key) => draft(key.slice(PREFIX.length)));
}

/**
 * Calls `listener` when another tab changes a draft whose name starts so.
 * @param {AbortSignal} signal
 * @param {string} start
 * @param {() => void} listener
 */
export function watchDrafts(signal, start, listener) {
  addEventListener("storage", ({ key }) => key?.startsWith(PREFIX + start) && listener(), { signal });
}

/**
 * Restores and saves every named field under `element`.
 * @param {Element} element
 * @param {string} name
 * @returns {() => void} forgets them
 */
export function keepTyped(element, name) {
  const kept = draft(name);
  const fields = () =>
    /** @type {HTMLInputElement[]} */ ([...element.querySelectorAll(":is(input, textarea, select)[name]")]);
  /** @param {HTMLInputElement} field */
  const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
  /** @param {HTMLInputElement} field */
  const nameOf = (field) => (isTicked(field) ? `${field.name}=${field.value}` : field.name);
  const values = kept.get() ?? {};
  for (const field of fields().filter((it) => Object.hasOwn(values, nameOf(it)))) {
    Object.assign(field, { [isTicked(field) ? "checked" : "value"]: values[nameOf(field)] });
  }
  element.addEventListener("input", () =>
    kept.set(Object.fromEntries(fields().map((it) => [nameOf(it), isTicked(it) ? it.checked : it.value]))),
  );
  return kept.clear;
}

export function dropOldDrafts() {
  for (const key of Object.keys(localStorage).filter((it) => it.startsWith(PREFIX))) {
    if (!(Date.now() - parse(localStorage.getItem(key))?.at < KEPT_FOR)) localStorage.removeItem(key);
  }
}

/** @param {string | null} json */
function parse(json) {
  try {
    return JSON.parse(json ?? "null");
  } catch {
    return null;
  }
}
