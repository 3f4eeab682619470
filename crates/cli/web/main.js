// Which page the address means.

import { dropReviewsOfAcceptedJobs } from "./comments.js";
import { growBoxes, guardButtons } from "./controls.js";
import { devices } from "./devices.js";
import { fill, find } from "./dom.js";
import { dropOldDrafts } from "./drafts.js";
import { decoded, renewAges } from "./format.js";
import { buildFrame, markCurrent } from "./frame.js";
import { home } from "./home.js";
import { job } from "./job.js";
import { jobs } from "./jobs.js";
import { link, startLink, watchLink } from "./link.js";
import { pool } from "./pool.js";
import { session } from "./session.js";
import { signedOut } from "./signed-out.js";
import { startWork } from "./start.js";
import { followDaemon, watch } from "./store.js";
import { timeline } from "./timeline.js";
import { signIn, token } from "./token.js";
import { usage } from "./usage.js";

/** @type {Map<string, import("./types.js").View>} */
const PAGES = new Map(Object.entries({ devices, job, jobs, new: startWork, pool, session, timeline, usage }));
/** @type {Record<string, string>} The bar's link for a page that has none of its own. */
const PARENTS = { session: "", job: "jobs" };

const main = /** @type {HTMLElement} */ (find("main"));
let shown = new AbortController();

function route() {
  const [name = "", ...parameters] = location.hash.replace(/^#\/?/, "").split("/").map(decoded);
  shown.abort();
  shown = new AbortController();
  fill(
    main,
    link.state === "signed_out" ? signedOut() : (PAGES.get(name) ?? home)(shown.signal, ...parameters),
  );
  markCurrent(`#/${PAGES.has(name) ? (PARENTS[name] ?? name) : ""}`);
}

await signIn();
if (token()) startLink();
else link.state = "signed_out";
buildFrame();
guardButtons();
dropOldDrafts();
followDaemon();
watch(null, (update) => (update?.whole || update?.jobs.length) && dropReviewsOfAcceptedJobs());
growBoxes();
route();
watchLink(null, () => link.state === "signed_out" && route());
addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
setInterval(renewAges, 1000);
