// A terminal's channel. It counts as live only while keys are known to arrive, and never keeps a key for later.

import { isOpen, link, openChannel, watchLink } from "./link.js";
import { store, watch } from "./store.js";

/** @import { Picture } from "./types.js" */

/** How long a key's acknowledgement may take. */
const LATE_AFTER = 1500;
const KEYS_IN_DOUBT = "Keys may not have arrived, and none is sent again. Check the screen before you go on.";

/**
 * @param {AbortSignal} signal
 * @param {string} id the session's
 * @param {object} terminal
 * @param {() => { cols: number, rows: number }} terminal.size
 * @param {(picture: Picture) => void} terminal.onPicture
 * @param {() => void} terminal.onChange of the picture or the `status`
 * @param {() => void} terminal.onLoss of keys
 */
export function viewer(signal, id, { size, onPicture, onChange, onLoss }) {
  /** @type {ReturnType<typeof openChannel> | null} */
  let channel = null;
  /** The holder that was last connected to, so that a refusal isn't tried for ever. */
  let tried = /** @type {number | null} */ (null);
  /** @type {number[]} A timer for each message of keys that has no acknowledgement yet. */
  let unconfirmed = [];
  let [isStarted, hasPicture, overdue, ended, warning] = [false, false, 0, "", ""];

  function connect() {
    const holder = store.sessions.get(id)?.holder_pid;
    if (store.outage) tried = null;
    if (!channel && holder && holder !== tried && isOpen() && !store.outage && !signal.aborted) {
      [tried, ended] = [holder, ""];
      channel = openChannel({ topic: "terminal", session: id, size: size() }, { onNews, onEnd });
      // The server measures later delays against this one's.
      resize();
    }
    onChange();
  }
  /** @param {Picture | "typed"} news */
  function onNews(news) {
    if (news === "typed") {
      clearTimeout(unconfirmed.shift());
      overdue = Math.max(0, overdue - 1);
    } else {
      hasPicture = true;
      onPicture(news);
    }
    onChange();
  }
  /** @param {string | null} why */
  function onEnd(why) {
    if (unconfirmed.length) warning = KEYS_IN_DOUBT;
    if (why === null) tried = null;
    unconfirmed.forEach(clearTimeout);
    [channel, hasPicture, unconfirmed, overdue] = [null, false, [], 0];
    ended = why === null ? "" : `${why || "its terminal has closed"}.`;
    onLoss();
    connect();
  }

  /** Why no key is sent, or nothing. */
  function obstacle() {
    const session = store.sessions.get(id);
    if (link.state === "doubtful") return "the connection is in doubt, so keys aren't sent.";
    if (link.state !== "live") return "there is no connection, so keys aren't sent.";
    if (session?.stale && session.via !== "local") return "its host doesn't answer, so keys aren't sent.";
    if (channel) return hasPicture ? "" : "connecting…";
    if (session?.holder_pid) return ended || "connecting…";
    return session?.pane
      ? `it runs in the tmux pane ${session.pane}, where \`dogwatch attach\` takes you.`
      : "it has no terminal just now.";
  }
  function status() {
    const trouble = obstacle() || (overdue ? "the connection is slow or lost." : "");
    return {
      trouble,
      canReconnect: ended !== "" && trouble === ended,
      warning: overdue ? KEYS_IN_DOUBT : warning,
      isWaiting: overdue > 0,
    };
  }

  /** @param {unknown} input */
  const tell = (input) => channel?.send({ at: Date.now(), input }) ?? false;
  /** @param {unknown} input */
  const send = (input) => !obstacle() && tell(input);
  const resize = () => void tell({ size: size() });
  /** @param {string} keys */
  function type(keys) {
    const isSent = send({ keys });
    if (isSent) unconfirmed.push(setTimeout(() => (overdue++, onChange()), LATE_AFTER));
    else {
      warn(KEYS_IN_DOUBT);
      // Not at once, since the keyboard is in the middle of a change.
      queueMicrotask(onLoss);
    }
    return isSent;
  }
  /** @param {string} words They stay until the person has seen them. */
  function warn(words) {
    warning = words;
    onChange();
  }

  /** Once the terminal has a size. */
  function start() {
    if (isStarted) return;
    isStarted = true;
    watch(signal, connect);
    watchLink(signal, connect);
  }
  signal.addEventListener("abort", () => channel?.close());
  return { start, status, send, type, resize, warn, reconnect: () => ((tried = null), connect()) };
}
