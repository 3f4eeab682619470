// Light or dark: the system's, until the person chooses.

import { fill, make } from "./dom.js";
import { icon } from "./icons.js";

const KEY = "theme";

/** @param {HTMLElement} button */
export function offerThemes(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systems = () => (system.matches ? "dark" : "light");
  const other = () => (document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  function apply() {
    document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? systems();
    // An installed app's title bar takes this colour.
    const bar = getComputedStyle(button.closest("header") ?? document.body).backgroundColor;
    document.querySelector("meta[name=theme-color]")?.setAttribute("content", bar);
    button.title = `Switch to the ${other()} theme`;
    fill(button, icon("theme"), make("span", {}, button.title));
  }
  button.addEventListener("click", () => {
    if (other() === systems()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other());
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
