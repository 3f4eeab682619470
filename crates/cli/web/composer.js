// The box to write to a session in. Send empties it at once, and the outbox takes over.

import { attempt, toast } from "./controls.js";
import { make, sync } from "./dom.js";
import { draft, watchDrafts } from "./drafts.js";
import { icon } from "./icons.js";
import { send } from "./outbox.js";
import { store, watch } from "./store.js";
import { upload } from "./uploads.js";

/** @import { Attachment, View } from "./types.js" */
/** @typedef {{ text: string, attachments: Attachment[] }} Draft */
/** @typedef {{ session: string, name: string, percent: number, stop: AbortController }} Upload */

const LONGEST_TEXT = 512 << 10;
/** Safari gives no other sign of the Enter that ends a composition. */
const COMPOSING = 229;
/** Not a path, such as `/etc/hosts` or `/tmp`. */
const SLASH_COMMAND =
  /^\s*\/(?!(bin|dev|etc|home|mnt|opt|proc|root|srv|sys|tmp|usr|var)(\s|$))[a-z][\w:-]*(\s|$)/;
const THUMBNAIL = 64;
const MOST_ATTACHMENTS = 10;

/** @type {Set<Upload>} They go on while the person is on another page. */
const uploads = new Set();
/** @type {Map<string, ImageBitmap>} By the attachment's id. A phone's photos have names that say nothing. */
const thumbnails = new Map();
const changes = new EventTarget();

/**
 * @param {string} session
 * @returns {Draft}
 */
function draftOf(session) {
  return draft(`message/${session}`).get() ?? { text: "", attachments: [] };
}

/**
 * @param {string} session
 * @param {Partial<Draft>} change
 */
function changeDraft(session, change) {
  const [kept, changed] = [draft(`message/${session}`), { ...draftOf(session), ...change }];
  if (changed.text || changed.attachments.length) kept.set(changed);
  else kept.clear();
  changes.dispatchEvent(new Event("change"));
}

/**
 * Puts a message that wasn't sent back in the box, before what is there.
 * @param {Draft & { session: string }} message
 */
export function restoreDraft({ session, text, attachments }) {
  const typed = draftOf(session);
  const both = [text, typed.text].filter(Boolean).join("\n\n");
  changeDraft(session, { text: both, attachments: [...attachments, ...typed.attachments] });
}

/** Whether a key in a text box means "send". A phone's keyboard has no Shift+Enter, so there it never does. */
export const isSendKey = (/** @type {KeyboardEvent} */ { key, keyCode, shiftKey, isComposing }) =>
  key === "Enter" &&
  !shiftKey &&
  !isComposing &&
  keyCode !== COMPOSING &&
  !matchMedia("(pointer: coarse)").matches;

/** @type {View} */
export function composer(signal, id) {
  const box = make("textarea", { rows: 1, "aria-label": "Message", placeholder: "Message" });
  const picker = make("input", { type: "file", multiple: true, hidden: true });
  const files = make("ul", { class: "attached", "aria-label": "Attachments" });
  const given = {
    type: "button",
    class: "quiet",
    "aria-label": "Attach a file",
    onclick: () => picker.click(),
  };
  const clip = make("button", given, icon("attach"));
  // Keeps a phone's keyboard open, which would otherwise move the button before the tap has ended.
  const onmousedown = (/** @type {Event} */ event) => event.preventDefault();
  const button = make(
    "button",
    { type: "button", class: "primary", onclick: () => submit(), onmousedown },
    "Send",
  );
  const asText = make(
    "button",
    { type: "button", class: "quiet", onclick: () => submit(false), onmousedown },
    "As text",
  );
  const element = make("div", "composer", files, clip, picker, box, asText, button);
  const running = () => [...uploads].filter((it) => it.session === id);

  /** As in the agent's own terminal, what looks like a command is run as one. */
  function isCommand() {
    const { agent, via } = store.sessions.get(id) ?? {};
    return (
      SLASH_COMMAND.test(box.value) &&
      !draftOf(id).attachments.length &&
      agent !== "command" &&
      via !== "fleet"
    );
  }
  function submit(command = isCommand()) {
    const [text, { attachments }] = [box.value, draftOf(id)];
    if (running().length) return toast("Wait until the files have been uploaded.");
    if (new Blob([text]).size > LONGEST_TEXT) return toast("That message is over the limit of 512 KiB.");
    if (!text.trim() && !attachments.length) return;
    send(id, text, attachments, command);
    changeDraft(id, { text: "", attachments: [] });
    element.dispatchEvent(new Event("sent", { bubbles: true }));
  }
  function draw() {
    const { text, attachments } = draftOf(id);
    if (box.value !== text) [box.value, box.style.height] = [text, ""];
    asText.hidden = !isCommand();
    button.textContent = asText.hidden ? "Send" : "Run";
    sync(files, [...attachments, ...running()], (it) => {
      if (!("id" in it)) return chip(`${it.name}, ${it.percent}%`, () => it.stop.abort());
      const others = () => draftOf(id).attachments.filter((other) => other.id !== it.id);
      return chip(it.name, () => changeDraft(id, { attachments: others() }), thumbnails.get(it.id));
    });
  }
  /**
   * @param {Event} event
   * @param {FileList | null | undefined} chosen
   */
  function take(event, chosen) {
    if (!chosen?.length || clip.hidden) return;
    event.preventDefault();
    [...chosen].forEach((file) => attempt(() => attach(id, file)));
  }

  box.addEventListener("input", () => changeDraft(id, { text: box.value }));
  box.addEventListener("keydown", (event) => isSendKey(event) && (event.preventDefault(), submit()));
  // Cells that are copied from a spreadsheet come as text and as a picture.
  box.addEventListener(
    "paste",
    (event) => event.clipboardData?.getData("text") || take(event, event.clipboardData?.files),
  );
  box.addEventListener("drop", (event) => take(event, event.dataTransfer?.files));
  picker.addEventListener("change", (event) => (take(event, picker.files), (picker.value = "")));
  changes.addEventListener("change", draw, { signal });
  watchDrafts(signal, `message/${id}`, draw);
  watch(signal, () => {
    const session = store.sessions.get(id);
    element.hidden = session?.only_watched ?? true;
    clip.hidden = session?.agent === "command" || session?.via === "fleet";
  });
  draw();
  return element;
}

/**
 * @param {string} session
 * @param {File} file
 */
async function attach(session, file) {
  const count =
    draftOf(session).attachments.length + [...uploads].filter((it) => it.session === session).length;
  if (count >= MOST_ATTACHMENTS) throw new Error(`a message can have ${MOST_ATTACHMENTS} files`);
  const running = { session, name: file.name, percent: 0, stop: new AbortController() };
  uploads.add(running);
  try {
    const attachment = await upload(session, file, running.stop.signal, (share) => {
      running.percent = Math.floor(share * 100);
      changes.dispatchEvent(new Event("change"));
    });
    await createImageBitmap(file, { resizeHeight: THUMBNAIL }).then(
      (it) => thumbnails.set(attachment.id, it),
      () => {},
    );
    changeDraft(session, { attachments: [...draftOf(session).attachments, attachment] });
  } catch (failure) {
    if (!running.stop.signal.aborted) throw failure;
  } finally {
    uploads.delete(running);
    changes.dispatchEvent(new Event("change"));
  }
}

/**
 * @param {string} name
 * @param {() => void} onclick
 * @param {ImageBitmap} [thumbnail]
 */
function chip(name, onclick, thumbnail) {
  const picture = thumbnail && make("canvas", { width: thumbnail.width, height: thumbnail.height });
  if (thumbnail) picture?.getContext("2d")?.drawImage(thumbnail, 0, 0);
  const given = { type: "button", class: "quiet", "aria-label": `Remove ${name}`, onclick };
  return make("li", {}, picture, make("span", {}, name), make("button", given, icon("dead")));
}
