// Answering a request. An option is sent by its number, so no text is ever taken for another option.

import { request } from "./api.js";
import { isSendKey } from "./composer.js";
import { action, toast } from "./controls.js";
import { make } from "./dom.js";
import { draft, keepTyped } from "./drafts.js";

/** @import { Choice, InboxItem, Pick, Question, Session } from "./types.js" */

/**
 * Where it will run, and why.
 * @param {InboxItem} item
 */
export function requestContext({ directory, justification }) {
  return (
    Boolean(directory || justification) &&
    make(
      "dl",
      "circumstances",
      directory ? [make("dt", {}, "Runs in"), make("dd", {}, make("code", {}, directory))] : [],
      justification ? [make("dt", {}, "Why"), make("dd", {}, justification)] : [],
    )
  );
}

/**
 * Whether its detail says no more than the questions under it.
 * @param {InboxItem} item
 */
export function onlyListsQuestions({ detail, questions }) {
  const summary = questions.map(
    ({ text, options }) => `${text} (${options.map((it) => it.label).join(", ")})`,
  );
  return detail === summary.join("\n");
}

/**
 * @param {InboxItem} item
 * @param {Session} session
 */
export function answers(item, session) {
  const typed = `answer/${session.id}/${item.request}`;
  /** @param {{ answer: string, picks?: Pick[], is_text?: boolean, decline?: boolean }} given */
  const send = async (given) => {
    const body = { ...given, request: item.request };
    const { name, sent } = await request("POST", `/sessions/${session.id}/answer`, { body });
    draft(typed).clear();
    toast(sent ? `Answered ${name}: ${sent}` : `Answered ${name}`, "done");
  };
  const decline = () => send({ answer: "deny", decline: true });
  if (item.kind === "permission") {
    const allow = action("Allow", () => send({ answer: "allow" }), "primary");
    return make("div", "buttons", allow, action("Deny", decline));
  }
  const questions = item.questions.length ? item.questions : [plainQuestion(item)];
  /** @param {Pick[]} picks A host with an older release reads only the words. */
  const submit = (picks) => {
    const words = picks[0].text ?? questions[0].options[picks[0].options[0] - 1]?.label ?? "";
    return send({ picks, answer: words, is_text: true });
  };
  const isOneClick = questions.length === 1 && !questions[0].multiple;
  const fields = questions.map((question, place) => {
    const { number, of } = item.part ?? { number: place + 1, of: questions.length };
    const notes = [
      of > 1 && `Question ${number} of ${of}`,
      question.header,
      question.multiple && "Choose any",
      question.optional && "Optional",
    ];
    const pickAtOnce = isOneClick ? (/** @type {Pick} */ pick) => submit([pick]) : undefined;
    const heading = question.text === item.detail ? "" : question.text;
    return field(question, `question ${place}`, heading, notes.filter(Boolean).join(" · "), pickAtOnce);
  });
  const submitAll = () => submit(fields.map(({ pick }) => pick()));
  const canSubmit = !isOneClick || questions[0].own !== "none" || questions[0].optional;
  const submitter = action("Answer", submitAll, "primary");
  const form = make(
    "form",
    "questions",
    fields.map(({ element }) => element),
    make("div", "buttons", canSubmit && submitter, action("Decline", decline)),
    preview(item),
  );
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("keydown", (event) => {
    const isInText = event.target instanceof HTMLTextAreaElement;
    if (!isInText || questions.length > 1 || !isSendKey(event)) return;
    event.preventDefault();
    submitter.click();
  });
  keepTyped(form, typed);
  return form;
}

/**
 * The questions that the agent will put next, since they can bear on this answer.
 * @param {InboxItem} item
 */
function preview({ part, later_questions }) {
  if (!part) return [];
  return later_questions.map(({ text, header, options }, place) => {
    const notes = [`Then question ${part.number + place + 1} of ${part.of}`, header].filter(Boolean);
    const rows = options.map((choice) => make("li", {}, choiceLabel(choice)));
    const summary = make("summary", {}, notes.join(" · "), make("span", {}, text));
    return make("details", "later", summary, make("ul", {}, rows));
  });
}

/**
 * For a dialog, or a host with an older release.
 * @param {InboxItem} item
 * @returns {Question}
 */
function plainQuestion({ detail, options, kind }) {
  return {
    text: detail,
    header: null,
    options: options.map((label) => ({ label, description: null })),
    multiple: false,
    own: kind === "question" ? "text" : "none",
    optional: false,
  };
}

/**
 * @param {Question} question
 * @param {string} name
 * @param {string} heading
 * @param {string} notes
 * @param {((pick: Pick) => Promise<void>) | undefined} pickAtOnce Makes each option a button.
 */
function field({ options, multiple, own }, name, heading, notes, pickAtOnce) {
  const boxes = options.map((_, value) =>
    make("input", { type: multiple ? "checkbox" : "radio", name, value }),
  );
  const placeholder = own !== "text" ? "A number" : options.length ? "Or your own answer" : "Your answer";
  const text = make("textarea", { name: `${name}, own`, rows: 1, placeholder, "aria-label": placeholder });
  /** @param {Element} kept What is on view must be all that is sent. */
  const clearAllBut = (kept) => {
    if (multiple) return;
    boxes.forEach((box) => (box.checked = box === kept));
    if (kept !== text) text.value = "";
  };
  for (const input of [...boxes, text]) input.addEventListener("input", () => clearAllBut(input));
  const rows = options.map((choice, place) => {
    if (!pickAtOnce) return make("label", "option", boxes[place], choiceLabel(choice));
    const button = action(choice.label, () => pickAtOnce({ options: [place + 1], text: null }), "option");
    button.append(...choiceLabel(choice).slice(1));
    return button;
  });
  const legend = make("legend", {}, notes && make("small", {}, notes), heading);
  return {
    element: make("fieldset", {}, Boolean(heading || notes) && legend, rows, own !== "none" && text),
    /** @returns {Pick} */
    pick: () => ({
      options: boxes.flatMap((box, place) => (box.checked ? [place + 1] : [])),
      text: text.value.trim() === "" ? null : text.value,
    }),
  };
}

/** @param {Choice} choice */
function choiceLabel({ label, description }) {
  return [make("span", {}, label), ...(description ? [make("small", {}, description)] : [])];
}
