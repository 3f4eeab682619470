// The browsers and apps that are signed in, and adding another.

import { request } from "./api.js";
import { action, toast } from "./controls.js";
import { fill, keepingFocus, make, sync, withCode } from "./dom.js";
import { clock, span } from "./format.js";
import { installer, isApp } from "./install.js";
import { now } from "./store.js";
import { signOut } from "./token.js";

/** @typedef {{ id: string, name: string, added_at: string, last_seen_at: string }} Device */
/** @typedef {{ url: string, code: string, qr: boolean[][], lasts_seconds: number, advice: string | null }} Link */

const SVG = "http://www.w3.org/2000/svg";
/** The server notes a device's use only this often. */
const SEEN_WITHIN = 5 * 60_000;
/** Commands and other servers change the devices too, and tell this one nothing. */
const BETWEEN_READS = 3000;

/** @type {import("./types.js").View} */
export function devices(signal) {
  const [list, invitation] = [make("ul", "devices"), make("div", "invitation")];
  /** @type {Set<string> | null} */
  let known = null;
  let expiry = 0;
  let isReading = false;

  async function read() {
    /** @type {{ this: string | null, devices: Device[] }} */
    const found = await request("GET", "/page/devices", { signal });
    const added = found.devices.find(({ id }) => known && !known.has(id));
    known = new Set(found.devices.map(({ id }) => id));
    if (added && invitation.querySelector("svg")) withdraw(`${added.name} has signed in.`);
    const rows = found.devices.map((it) => ({ ...it, isThis: it.id === found.this, seen: seen(it) }));
    keepingFocus(() => sync(list, rows, (row) => renderDevice(row, read)));
  }
  async function refresh() {
    if (isReading || document.hidden) return;
    isReading = true;
    // The frame tells of an outage.
    await read().catch(() => {});
    isReading = false;
  }
  /** @param {string} why */
  function withdraw(why) {
    clearTimeout(expiry);
    fill(invitation, make("p", { role: "status" }, why));
  }
  async function invite() {
    /** @type {Link} */
    const link = await request("POST", "/page/links", { body: { origin: location.origin } });
    clearTimeout(expiry);
    expiry = setTimeout(() => withdraw("That link has expired."), link.lasts_seconds * 1000);
    fill(invitation, renderLink(link)).scrollIntoView({ block: "nearest" });
  }

  const timer = setInterval(refresh, BETWEEN_READS);
  signal.addEventListener("abort", () => (clearInterval(timer), clearTimeout(expiry)));
  refresh();
  return make(
    "div",
    "page devices-page",
    make("div", "page-head", make("h1", {}, "Devices")),
    make("section", "panel", make("h2", {}, "Signed in"), list),
    make(
      "section",
      "panel",
      make("h2", {}, "Another phone, browser or app"),
      make("p", "faint", "Whoever opens the link can run commands as you."),
      make("div", "buttons", action("Add a device", invite, "primary")),
      invitation,
    ),
    !isApp() && renderInstalling(signal),
  );
}

/** @param {Device} device */
function seen({ last_seen_at }) {
  const ago = now() - Date.parse(last_seen_at);
  return ago <= SEEN_WITHIN ? "seen just now" : `seen ${span(ago)} ago`;
}

/**
 * @param {Device & { isThis: boolean, seen: string }} device
 * @param {() => Promise<void>} read
 */
function renderDevice({ id, name, added_at, isThis, seen }, read) {
  async function revoke() {
    await request("DELETE", `/page/devices/${id}`);
    toast(`${name} is signed out.`, "done");
    await read();
  }
  const button = isThis
    ? action("Sign out", () => confirm("Sign this device out, and discard its drafts?") && signOut())
    : action("Revoke", () => confirm(`Sign ${name} out?`) && revoke());
  button.dataset.place = `device ${id}`;
  if (!isThis) button.ariaLabel = `Revoke ${name}, ${id}`;
  return make(
    "li",
    {},
    make(
      "div",
      {},
      make("p", "device-name", make("b", {}, name), isThis && make("span", "tag", "this device")),
      make("p", "faint", `Added ${clock(added_at)}, ${seen} `, make("code", {}, id)),
    ),
    button,
  );
}

/** @param {Link} link */
function renderLink({ url, code, qr, lasts_seconds, advice }) {
  async function copy() {
    await navigator.clipboard.writeText(url);
    toast("The link is copied.", "done");
  }
  const until = clock(now() + lasts_seconds * 1000);
  return [
    renderCode(qr),
    make(
      "div",
      {},
      make("p", {}, `Scan this or open the link. It works once, until ${until}.`),
      make("code", "invitation-link", url),
      make("p", {}, "In an installed app, paste the link or type this code:"),
      make("code", "invitation-code", code),
      // Only a secure page has a clipboard.
      isSecureContext && make("div", "buttons", action("Copy the link", copy)),
      advice && make("p", "access-problem", withCode(`${advice}.`)),
    ),
  ];
}

/** @param {boolean[][]} rows */
function renderCode(rows) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  const squares = rows.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  path.setAttribute("d", squares.join(""));
  svg.setAttribute("viewBox", `0 0 ${rows.length} ${rows.length}`);
  svg.setAttribute("class", "qr");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", "The link as a QR code");
  svg.append(path);
  return svg;
}

/** @param {AbortSignal} signal */
function renderInstalling(signal) {
  const how = isSecureContext
    ? "Choose Install in your browser's menu. On an iPhone, choose Share and Add to Home Screen, and then sign the " +
      "app in with a link from Add a device."
    : "Browsers install only a page that is served over HTTPS. Put a TLS proxy in front, and name it with `--url`.";
  const offer = make("div", "buttons");
  function showOffer() {
    const install = installer();
    fill(offer, install && action("Install", () => (install(), showOffer()))).hidden = !install;
  }
  addEventListener("beforeinstallprompt", showOffer, { signal });
  showOffer();
  return make(
    "section",
    "panel",
    make("h2", {}, "Install as an app"),
    make("p", "faint", withCode(how)),
    offer,
  );
}
