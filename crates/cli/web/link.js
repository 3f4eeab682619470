// The page's one connection. Everything goes through it, so its heartbeat speaks for all that is on view.

import { isSignedIn, token } from "./token.js";

/** The server says something at least every 2 s. */
const DOUBTFUL_AFTER = 4500;
const DOWN_AFTER = 9000;
const BETWEEN_TRIES = 1000;

/** @typedef {{ onNews: (news: any) => void, onEnd: (why: string | null) => void }} Listener */

export const link = {
  /** @type {"live" | "doubtful" | "down" | "signed_out"} */
  state: "down",
  /** When the server was last heard. */
  heardAt: Date.now(),
  /** Whether a connection has been lost or refused, and not only hasn't been made yet. */
  hasFailed: false,
  /** Changes when the server has restarted, and so has forgotten the acts that it carried out. */
  memory: "",
};

/** @type {Set<() => void>} */
const watchers = new Set();
/** @type {Map<number, Listener>} */
const channels = new Map();
/** @type {WebSocket | null} */
let socket = null;
let [lastId, silentSince, watchdog, retry] = [0, 0, 0, 0];

export function isOpen() {
  return link.state === "live" || link.state === "doubtful";
}

/**
 * Calls `listener` now, and whenever `link.state` changes.
 * @param {AbortSignal | null} signal
 * @param {() => void} listener
 */
export function watchLink(signal, listener) {
  if (signal?.aborted) return;
  watchers.add(listener);
  signal?.addEventListener("abort", () => watchers.delete(listener));
  listener();
}

/**
 * Only while the link is open. `onEnd` gets the server's reason, or null if the link was lost.
 * @param {object} topic
 * @param {Listener} listener
 */
export function openChannel(topic, listener) {
  const id = ++lastId;
  /** @param {object} order */
  const tell = (order) =>
    channels.has(id) && (socket?.send(JSON.stringify({ id, ...order }, wellFormed)), true);
  channels.set(id, listener);
  tell({ open: topic });
  return {
    /** @param {unknown} message */
    send: (message) => tell({ say: message }),
    close: () => void (tell({ close: null }), channels.delete(id)),
  };
}

/**
 * Keeps a channel open through each loss of the link. One that the server ends stays closed until `reopen`.
 * @param {AbortSignal | null} signal
 * @param {() => object} topic
 * @param {(news: any) => void} onNews
 * @param {(why: string | null) => void} [onEnd]
 */
export function subscribe(signal, topic, onNews, onEnd = () => {}) {
  /** @type {ReturnType<typeof openChannel> | null} */
  let channel = null;
  let isEnded = false;
  function open() {
    if (channel || isEnded || !isOpen() || signal?.aborted) return;
    channel = openChannel(topic(), {
      onNews,
      onEnd(why) {
        [channel, isEnded] = [null, why !== null];
        onEnd(why);
      },
    });
  }
  signal?.addEventListener("abort", () => channel?.close());
  watchLink(signal, open);
  return {
    /** @param {unknown} message */
    send: (message) => channel?.send(message) ?? false,
    reopen: () => ((isEnded = false), open()),
  };
}

export function startLink() {
  // A phone that wakes has run no timers, and its connection has probably died.
  const wake = () => (socket ? judge() : link.state === "down" && connect());
  document.addEventListener("visibilitychange", wake);
  addEventListener("online", wake);
  connect();
}

function connect() {
  clearTimeout(retry);
  let unfinished = "";
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/live`, ["dogwatch", `token.${token()}`]);
  socket.onclose = lose;
  socket.onmessage = ({ data }) => {
    link.heardAt = silentSince = Date.now();
    unfinished += data;
    if (data.endsWith("\n")) {
      const line = unfinished;
      unfinished = "";
      if (line !== "\n") take(JSON.parse(line));
    }
    judge();
  };
  silentSince = Date.now();
  judge();
}

/** @param {{ hello?: string, id: number, news?: unknown, end?: string }} message */
function take({ hello, id, news, end }) {
  const listener = channels.get(id);
  if (hello !== undefined) {
    link.memory = hello;
    become("live");
  } else if (end === undefined) {
    apart(() => listener?.onNews(news));
  } else {
    channels.delete(id);
    apart(() => listener?.onEnd(end));
  }
}

function judge() {
  clearTimeout(watchdog);
  if (!socket) return;
  const silence = Date.now() - silentSince;
  if (silence >= DOWN_AFTER) return void lose();
  const isLate = silence >= DOUBTFUL_AFTER;
  watchdog = setTimeout(judge, (isLate ? DOWN_AFTER : DOUBTFUL_AFTER) - silence);
  if (isOpen()) become(isLate ? "doubtful" : "live");
}

async function lose() {
  if (!socket) return;
  const [wasOpen, lost] = [isOpen(), [...channels.values()]];
  socket.onclose = socket.onmessage = null;
  socket.close();
  socket = null;
  channels.clear();
  Object.assign(link, { state: "down", hasFailed: true });
  lost.forEach((listener) => apart(() => listener.onEnd(null)));
  [...watchers].forEach(apart);
  retry = setTimeout(connect, wasOpen ? BETWEEN_TRIES / 10 : BETWEEN_TRIES);
  // A browser doesn't say why a socket was refused.
  if (!wasOpen && (await isSignedIn()) === false && !isOpen()) {
    clearTimeout(retry);
    become("signed_out");
  }
}

/** @param {typeof link.state} state */
function become(state) {
  if (link.state === state) return;
  link.state = state;
  [...watchers].forEach(apart);
}

/**
 * A fault in drawing one part of the page must not keep news from the others.
 * @param {() => void} work
 */
function apart(work) {
  try {
    work();
  } catch (fault) {
    reportError(fault);
  }
}

/**
 * Half a surrogate pair is no JSON that the server reads.
 * @param {string} _
 * @param {unknown} value
 */
function wellFormed(_, value) {
  return typeof value === "string" ? value.toWellFormed() : value;
}
