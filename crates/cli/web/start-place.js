// Where new work is to run, and with which agent. The last choice on each host is remembered.

import { request } from "./api.js";
import { action } from "./controls.js";
import { fill, make, withCode } from "./dom.js";
import { draft } from "./drafts.js";
import { agentOptions, exactInput, field, offerOptions } from "./start-fields.js";
import { keepReading } from "./store.js";

/** @import { HostChoice, Offer } from "./start-types.js" */

const THIS_HOST = "localhost";
const LONGEST_PLAIN_PATH = 24;
const ANOTHER = { value: "", label: "Another directory…" };

/**
 * @param {AbortSignal} signal
 * @param {boolean} isJobs
 * @param {() => void} changed when there is a new offer, or none
 * @param {() => string} typedCheck which takes the place of the project's
 */
export function placePicker(signal, isJobs, changed, typedCheck) {
  const lastHost = draft("start/host");
  const lastChoice = () => draft(`start/on/${host}`);
  /** @type {string} */
  let host = lastHost.get() ?? THIS_HOST;
  /** @type {Offer | null} */
  let offer = null;
  let [loading, hasFailed, obstacle] = [new AbortController(), false, ""];

  const hosts = make("select", { oninput: () => choose(hosts.value) });
  const projects = make("select", { oninput: remember });
  const agents = make("select", { oninput: chooseAgent });
  const typed = exactInput({ placeholder: "~/code/project", oninput: remember });
  const [obstacles, aboutProject, aboutAgents] = [make("span"), make("span"), make("span")];
  const trouble = make("div", { class: "start-error", role: "alert" });
  const hostField = field("Host", hosts, obstacles);
  const typedField = field("Directory", typed, "A relative path starts at the host's home folder.");
  const [projectField, agentField] = [
    field("Project", projects, aboutProject),
    field("Agent", agents, aboutAgents),
  ];
  const element = make("div", "start-fields", hostField, trouble, projectField, typedField, agentField);

  /** @param {HostChoice[]} all */
  function showHosts(all) {
    const options = all.map(({ name, is_local, obstacle }) => ({
      value: is_local ? THIS_HOST : name,
      label: is_local ? `${name} (this host)` : obstacle ? `${name} (unavailable)` : name,
      disabled: obstacle !== null,
    }));
    offerOptions(hosts, options, host);
    hostField.hidden = all.length < 2;
    const others = all.filter(({ name }) => name !== host);
    fill(
      obstacles,
      others.map(({ obstacle }) => obstacle && make("span", {}, asSentence(obstacle))),
    );
    const before = obstacle;
    obstacle = all.find(({ name }) => name === host)?.obstacle ?? "";
    if (hosts.value !== host) choose(hosts.value);
    else if (hasFailed && (before !== obstacle || host === THIS_HOST)) void load();
  }

  /** @param {string} name */
  function choose(name) {
    lastHost.set((host = name));
    void load();
    void readHosts();
  }

  async function load() {
    loading.abort();
    loading = new AbortController();
    const current = AbortSignal.any([signal, loading.signal]);
    hasFailed = false;
    fill(trouble);
    show(null);
    try {
      show(await request("GET", "/page/launch-choices", { host, signal: current }));
    } catch (refusal) {
      if (current.aborted) return;
      hasFailed = true;
      fill(
        trouble,
        make("p", {}, asSentence(/** @type {Error} */ (refusal).message)),
        action("Try again", load),
      );
      show(null);
    }
    changed();
  }

  /** @param {Offer | null} given */
  function show(given) {
    offer = given;
    projects.disabled = agents.disabled = !offer;
    if (offer) {
      const { directory, agent } = lastChoice().get() ?? {};
      const usual = offer.projects.find((it) => !isJobs || it.repository)?.directory;
      offerOptions(agents, agentOptions(offer.agents, isJobs), agent);
      showDirectory(directory ?? presets()?.directory ?? usual ?? "");
    } else {
      const waiting = [{ value: "", label: hasFailed ? "" : "Looking…" }];
      [projects, agents].forEach((select) => offerOptions(select, waiting, ""));
    }
    describe();
  }

  /** @param {string} wanted */
  function showDirectory(wanted) {
    const known = (offer?.projects ?? []).map((it) => ({
      value: it.directory,
      label: nameFirst(it.directory),
    }));
    const match = known.find(({ value }) => value === wanted.trim().replace(/(?<=.)\/$/, ""));
    offerOptions(projects, [...known, ANOTHER], (match ?? ANOTHER).value);
    typed.value = match ? "" : wanted;
  }

  function chooseAgent() {
    const directory = presets()?.directory;
    if (directory) showDirectory(directory);
    remember();
  }

  /** What the chosen profile sets for a session. A job takes only some of that. */
  function presets() {
    return isJobs ? undefined : offer?.agents.find(({ name }) => name === agents.value)?.presets;
  }

  function describe() {
    const [repository, check] = [project()?.repository, typedCheck() || project()?.check];
    const outside =
      repository === null && `It is in no git repository${isJobs ? ", and a job needs one" : ""}.`;
    const checked = check
      ? ["Its check is ", make("code", {}, check), "."]
      : "It has no check. Give one under More.";
    typedField.hidden = !offer || projects.value !== ANOTHER.value;
    fill(aboutProject, outside || (repository && (isJobs ? checked : "A git repository.")));
    const hasNone = offer && agents.options.length === 0;
    const keys = presets()?.keys.map((key) => `\`${key}\``);
    fill(
      aboutAgents,
      hasNone && withCode("No agent is on the PATH there; `dogwatch doctor` says what to install."),
      keys && withCode(`Its profile sets ${keys.join(", ")}.`),
    );
  }

  function project() {
    return offer?.projects.find(({ directory }) => directory === projects.value);
  }

  function value() {
    return { directory: projects.value || typed.value, agent: agents.value };
  }

  function remember() {
    lastChoice().set(value());
    describe();
  }

  hostField.hidden = true;
  const matters = (/** @type {import("./types.js").Update} */ update) => update.hosts !== null;
  const readHosts = keepReading(signal, () => "/page/launch-hosts", showHosts, { matters, gap: 500 });
  void load();
  return { element, value, project, presets, remember, describe, host: () => host, offer: () => offer };
}

/** @param {string} path A narrow box cuts off the end of a long one, which is what tells projects apart. */
function nameFirst(path) {
  return path.length > LONGEST_PLAIN_PATH ? path.replace(/^(.+)\/([^/]+)$/, "$2, in $1") : path;
}

/**
 * It may start with a host's name, which gets no capital.
 * @param {string} sentence
 */
function asSentence(sentence) {
  return withCode(` ${sentence}.`);
}
