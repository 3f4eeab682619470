// The frame around the pages, and which page the address means.

import { guardButtons } from "./controls.js";
import { dropOldDrafts } from "./drafts.js";
import { startLink } from "./link.js";
import { devices } from "./devices.js";
import { fill, find, withCode } from "./dom.js";
import { clock, renewAges } from "./format.js";
import { home } from "./home.js";
import { pool } from "./pool.js";
import { session } from "./session.js";
import { startWork } from "./start.js";
import { followDaemon, store, watch } from "./store.js";
import { signedOut } from "./signed-out.js";
import { offerThemes } from "./theme.js";
import { timeline } from "./timeline.js";
import { signIn, token } from "./token.js";
import { usage } from "./usage.js";

/** @type {Map<string, import("./types.js").View>} */
const PAGES = new Map(Object.entries({ devices, new: startWork, pool, session, timeline, usage }));

const [main, banner, count, theme] = ["main", "#banner", "#count", "#theme"].map(
  (selector) => /** @type {HTMLElement} */ (find(selector)),
);
let shown = new AbortController();

function route() {
  const [name = "", ...parameters] = location.hash.replace(/^#\/?/, "").split("/");
  shown.abort();
  shown = new AbortController();
  fill(main, (PAGES.get(name) ?? home)(shown.signal, ...parameters));
  const current = `#/${name !== "session" && PAGES.has(name) ? name : ""}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === current ? "page" : null;
  }
}

function showStatus() {
  const { inbox, outage, sessions } = store;
  const isStale = [...sessions.values()].some((it) => it.stale && it.via === "local");
  const warning = outage
    ? `Disconnected since ${clock(outage.since, true)}: ${outage.why}. What you see may be out of date.`
    : "The daemon can't save, so what you see may be out of date.";
  banner.hidden = !outage && !isStale;
  if (!banner.hidden && banner.textContent !== warning.replaceAll("`", "")) fill(banner, withCode(warning));
  document.body.classList.toggle("stale", !banner.hidden);
  fill(count, inbox.length).hidden = inbox.length === 0;
  document.title = `${outage ? "(disconnected) " : inbox.length ? `(${inbox.length}) ` : ""}dogwatch`;
}

function start() {
  addEventListener("hashchange", () => {
    route();
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  });
  setInterval(renewAges, 1000);
  watch(null, showStatus);
  route();
  guardButtons();
  dropOldDrafts();
  followDaemon();
  startLink();
}

offerThemes(theme);
await signIn();
if (token()) {
  start();
} else {
  fill(main, signedOut());
}
