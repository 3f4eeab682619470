// An agent's reply. The server has parsed it, and only the elements that are named here are ever built.

import { make, scrollable } from "./dom.js";
import { coloured, tokenize } from "./highlight.js";

/** @import { MarkdownNode } from "./types.js" */

/** @type {(keyof HTMLElementTagNameMap)[]} */
const PLAIN = ["p", "h3", "h4", "blockquote", "ul", "li", "em", "strong", "del", "code", "hr", "tr"];
/** Of a table's cell, in characters. */
const WIDEST_MINIMUM = 18;
const BARE_ADDRESS = /(\bhttps?:\/\/[^\s<>"]*[^\s<>"'.,;:!?)\]])/;

/**
 * @param {MarkdownNode[]} nodes
 * @param {boolean} [mayLink] whether addresses in the text become links
 * @returns {(Node | string)[]}
 */
export function markdown(nodes, mayLink = true) {
  return nodes.flatMap((node) => {
    if (typeof node !== "string") return element(node, mayLink);
    const parts = mayLink ? node.split(BARE_ADDRESS) : [node];
    return parts.flatMap((part, place) => (place % 2 ? outward(part, [part]) : part));
  });
}

/**
 * @param {Exclude<MarkdownNode, string>} node
 * @param {boolean} mayLink
 * @returns {(Node | string)[]}
 */
function element({ tag, value = "", children }, mayLink) {
  if (tag === "pre") return [codeBlock(children.join("").replace(/\n$/, ""), value)];
  const content = markdown(children, mayLink && tag !== "a" && tag !== "code");
  if (tag === "a") return outward(value, content);
  if (tag === "ol") return [make("ol", { start: value }, content)];
  if (tag === "th" || tag === "td") {
    const cell = make(tag, { "data-align": value }, content);
    // A wide table scrolls, rather than put each word on a line of its own.
    cell.style.minWidth = `${Math.min(cell.textContent?.length ?? 0, WIDEST_MINIMUM)}ch`;
    return [cell];
  }
  if (tag === "table") {
    const table = make("table", {}, make("tbody", {}, content));
    return [make("div", { class: "scrolls", ...scrollable("Table") }, table)];
  }
  const plain = PLAIN.find((name) => name === tag);
  return plain ? [make(plain, {}, content)] : content;
}

/**
 * A finger can't hover, so the link says where it leads unless its words do.
 * @param {string} href
 * @param {(Node | string)[]} words
 */
function outward(href, words) {
  const url = URL.canParse(href) ? new URL(href) : null;
  if (!url || !["http:", "https:"].includes(url.protocol)) return words;
  const link = make("a", { href: url.href, target: "_blank", rel: "noreferrer" }, words);
  const isPlain = `${link.textContent}/`.startsWith(`${url.origin}/`);
  return isPlain ? [link] : [link, make("small", "faint", ` (${url.host})`)];
}

/**
 * @param {string} text
 * @param {string} language
 */
export function codeBlock(text, language) {
  const lines = tokenize(text, language).flatMap((tokens, place) => [place > 0 && "\n", ...coloured(tokens)]);
  return make("pre", { class: "code", ...scrollable("Code") }, lines);
}
