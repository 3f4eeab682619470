// Times, amounts and states as people read them.

import { make } from "./dom.js";
import { icon } from "./icons.js";
import { now, sessionNamed } from "./store.js";

/** @import { Session } from "./types.js" */

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const COLOUR_CODE = /\p{Cc}\[[\d;]*[mK]/gu;

/** @param {number} millis */
export function span(millis) {
  const seconds = Math.max(0, Math.floor(millis / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
  return `${Math.floor(seconds / 86400)}d`;
}

/**
 * With the date, unless it is today.
 * @param {string | number} time
 */
export function clock(time, withSeconds = false) {
  const at = new Date(time);
  const day = at.toDateString() === new Date(now()).toDateString() ? "" : `${shortDate(at)}, `;
  return day + at.toLocaleTimeString([], { timeStyle: withSeconds ? "medium" : "short" });
}

/** @param {Date} date */
export function shortDate(date) {
  return date.toLocaleDateString([], { month: "short", day: "numeric" });
}

/** @param {string} since */
export function age(since) {
  return make(
    "time",
    { class: "age", datetime: since, title: clock(since, true) },
    span(now() - Date.parse(since)),
  );
}

export function renewAges() {
  for (const time of /** @type {NodeListOf<HTMLTimeElement>} */ (document.querySelectorAll("time.age"))) {
    const text = span(now() - Date.parse(time.dateTime));
    if (time.textContent !== text) time.textContent = text;
  }
}

/** @param {number} count */
export function tokens(count) {
  return COMPACT.format(count);
}

/** @param {number | null} dollars */
export function money(dollars) {
  return dollars === null ? "" : `$${dollars.toFixed(2)}`;
}

/** @param {string} word */
export function words(word) {
  return word.replaceAll("_", " ");
}

/**
 * @param {number} count
 * @param {string} one
 */
export function counted(count, one, many = `${one}s`) {
  return `${count} ${count === 1 ? one : many}`;
}

/**
 * A shape and a word as well as a colour.
 * @param {{ state: string, reason?: string | null }} status
 */
export function chip({ state, reason }) {
  const why = reason && make("span", "reason", words(reason));
  return make(
    "span",
    { class: "chip", "data-state": state, "data-reason": reason },
    icon(state),
    words(state),
    why,
  );
}

/**
 * Its last two parts, which are what tells directories apart.
 * @param {string} path
 */
export function directory(path) {
  return make(
    "span",
    { class: "path", title: path },
    path.split("/").filter(Boolean).slice(-2).join("/") || "/",
  );
}

/** @param {Session} session */
export function tags(session) {
  const pull = session.pull_request.replace("ci_", "CI ");
  const texts = [
    session.stale &&
      session.via !== "local" &&
      (session.seen_at ? ["last seen ", age(session.seen_at), " ago"] : "stale"),
    session.pull_request_number &&
      `PR #${session.pull_request_number} ${words(pull)}${session.pull_request_error ? " (uncertain)" : ""}`,
    session.until && `until ${clock(session.until)}`,
    session.queued > 0 && `${session.queued} queued`,
    session.task !== "in_progress" && words(session.task),
    session.health !== "ok" && `degraded: ${words(session.health_reason ?? "")}`,
    !session.auto && "auto off",
    session.origin !== "started" && session.origin,
  ];
  return texts.filter(Boolean).map((text) => make("span", "tag", text));
}

/**
 * @param {Session} session
 * @param {string} [look]
 */
export function pullRequestLink({ pull_request_number: number, pull_request_url: href }, look = "") {
  const outward = {
    class: look === "plain" ? null : `button ${look}`,
    href,
    target: "_blank",
    rel: "noreferrer",
  };
  return /^https?:\/\//.test(href ?? "") && make("a", outward, `Pull request #${number}`);
}

/** @param {string} output of a tool */
export function withoutColours(output) {
  return output.replace(COLOUR_CODE, (code) => (code.startsWith("\x1b") ? "" : code));
}

/** @param {string} name */
export function sessionHref(name, tab = "") {
  return `#/session/${sessionNamed(name)?.id ?? encodeURIComponent(name)}${tab && `/${tab}`}`;
}

/** @param {string} name */
export function jobHref(name, tab = "") {
  return `#/job/${encodeURIComponent(name)}${tab && `/${tab}`}`;
}

/**
 * @param {Session | undefined} session
 * @param {string} name
 */
export function link(session, name) {
  return session
    ? make("a", { href: `#/session/${session.id}`, "data-place": `link ${session.id}` }, name)
    : name;
}

/** @param {string} part of an address */
export function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
