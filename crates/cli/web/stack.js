// A list that grows at both ends, of which the browser draws only what is near the screen.

import { chunks, make } from "./dom.js";

const ITEMS_PER_GROUP = 25;
/** In each frame the browser measures every group that it might show, except those within a skipped one. */
const GROUPS_PER_SECTION = 20;

/** @param {HTMLElement} element which is given sections of groups of items */
export function stackIn(element) {
  /** @param {HTMLElement} item */
  function append(item) {
    const last = element.lastElementChild?.lastElementChild;
    if (last && last.children.length < ITEMS_PER_GROUP) return last.append(item);
    if (last) letSkip([last]);
    (withRoom(element.lastElementChild) ?? element.appendChild(group([]))).append(group([item]));
  }

  /** @param {HTMLElement[]} items */
  function prepend(items) {
    const added = chunks(items, ITEMS_PER_GROUP).map(group);
    const section =
      withRoom(element.firstElementChild) ?? element.insertBefore(group([]), element.firstChild);
    section.prepend(...added);
    letSkip(added);
  }

  return { append, prepend };
}

/** @param {HTMLElement[]} children */
function group(children) {
  return make("div", "group-of-entries", children);
}

/** @param {Element | null} section From now on it can be skipped, if it is full. */
function withRoom(section) {
  if (!section || section.children.length < GROUPS_PER_SECTION) return section;
  letSkip([section]);
  return null;
}

/**
 * Each keeps its real height while it is skipped, or the page would jump when it came back.
 * @param {Element[]} groups
 */
function letSkip(groups) {
  const heights = groups.map((group) => group.getBoundingClientRect().height);
  /** @type {HTMLElement[]} */ (groups).forEach(({ style }, place) => {
    style.containIntrinsicBlockSize = `auto ${heights[place]}px`;
    style.contentVisibility = "auto";
  });
}
