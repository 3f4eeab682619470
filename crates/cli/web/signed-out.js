// What a browser without a valid credential sees. An installed app has no address bar, so it takes a pasted link.

import { fill, make, withCode } from "./dom.js";
import { isApp } from "./install.js";
import { signInWith, token, whyLinkFailed } from "./token.js";

/** The server takes 4 KiB. */
const LONGEST_LINK = 1000;

export function signedOut() {
  const problem = make("p", { class: "access-problem", role: "alert" });
  /** @param {string} sentence */
  const tell = (sentence) => fill(problem, sentence ? withCode(`${sentence}.`) : []);
  tell(whyLinkFailed());
  const field = make("input", {
    id: "sign-in-code",
    required: true,
    maxlength: LONGEST_LINK,
    placeholder: "XXXX-XXXX-XXXX-XXXX",
    autocomplete: "off",
    autocapitalize: "none",
    autocorrect: "off",
    spellcheck: "false",
    enterkeyhint: "go",
  });
  const button = make("button", "primary", "Sign in");
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    tell("");
    const why = await signInWith(field.value);
    if (!why) return location.reload();
    tell(why);
    button.ariaBusy = "false";
  }
  const about = isApp() ? "app" : "browser";
  const cause = token()
    ? "It was revoked, or the dashboard's token was replaced."
    : isApp() && "An installed app may not share your browser's sign-in.";
  const advice =
    "run `dogwatch web link` on your computer, or choose Add a device under Devices in a browser that is signed in.";
  return make(
    "div",
    "page signed-out",
    make("h1", {}, `This ${about} isn't signed in`),
    cause && make("p", "faint", cause),
    make("p", {}, withCode(`To get a new link, ${advice}`)),
    make(
      "form",
      { class: "panel", onsubmit },
      make("label", { for: field.id }, "Paste the link, or type its code"),
      field,
      button,
      problem,
    ),
  );
}
