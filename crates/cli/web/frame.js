// What is around every page: the bar, its counts, and the word on the connection.

import { request } from "./api.js";
import { action } from "./controls.js";
import { fill, find, make, withCode } from "./dom.js";
import { clock } from "./format.js";
import { icon } from "./icons.js";
import { link, watchLink } from "./link.js";
import { menu } from "./menu.js";
import { store, watch } from "./store.js";
import { offerThemes } from "./theme.js";

const [nav, banner, count] = ["#pages", "#banner", "#count"].map(
  (it) => /** @type {HTMLElement} */ (find(it)),
);
/** A button takes the place of this advice. */
const HOW_TO_START = /; `dogwatch daemon start`.*/;
const OTHER_PAGES = ["Timeline", "Usage", "Pool", "Devices"];
/** The warning that the person has put away. */
let dismissed = "";

export function buildFrame() {
  const theme = make("button", { id: "theme", type: "button", class: "quiet" });
  const others = OTHER_PAGES.map((label) => make("a", { href: `#/${label.toLowerCase()}` }, label));
  const start = make("a", { class: "to-new", href: "#/new" }, icon("plus"), "New");
  nav.append(start, menu("More pages", others, theme).element);
  offerThemes(theme);
  watch(null, showStatus);
  watchLink(null, showStatus);
}

/** @param {string} href */
export function markCurrent(href) {
  for (const it of nav.querySelectorAll("a"))
    it.ariaCurrent = it.getAttribute("href") === href ? "page" : null;
}

function warning() {
  const { outage, sessions } = store;
  if (link.state === "signed_out") return "";
  if (outage)
    return `Disconnected since ${clock(outage.since, true)}: ${outage.why.replace(HOW_TO_START, "")}.`;
  if (link.state === "doubtful") return "The connection has gone quiet. What you see may be out of date.";
  const isStale = [...sessions.values()].some((it) => it.stale && it.via === "local");
  return isStale ? "The daemon can't save, so what you see may be out of date." : "";
}

/** The banner lies over the bar, so that nothing moves or is covered when it comes. */
function showStatus() {
  const [words, isOut] = [warning(), link.state === "signed_out"];
  if (!words) dismissed = "";
  banner.hidden = words === dismissed;
  if (banner.dataset.words !== words) {
    const isStopped = HOW_TO_START.test(store.outage?.why ?? "");
    const start = action("Start it", () => request("POST", "/page/daemon"));
    const onclick = () => ((dismissed = words), showStatus());
    const close = make(
      "button",
      { type: "button", class: "quiet", "aria-label": "Hide this", onclick },
      icon("dead"),
    );
    fill(banner, make("p", {}, withCode(words)), isStopped && start, close).dataset.words = words;
  }
  document.body.classList.toggle("stale", words !== "");
  const waiting = isOut ? 0 : store.inbox.length;
  if (count.textContent !== String(waiting)) fill(count, waiting).hidden = waiting === 0;
  nav.hidden = isOut;
  document.title = `${store.outage && !isOut ? "(disconnected) " : waiting ? `(${waiting}) ` : ""}dogwatch`;
}
