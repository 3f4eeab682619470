// Installing the page as an app, and running as one.

const WORKER = "/app/worker.js";

/** @type {(Event & { prompt(): Promise<unknown> }) | null} */
let offer = null;

export function isApp() {
  return matchMedia("(display-mode: standalone)").matches;
}

/** Opens the browser's own dialog. It is null if the browser makes no offer, as Safari and Firefox never do. */
export function installer() {
  const made = offer;
  return made && (() => ((offer = null), made.prompt()));
}

/** Only for the app. A tab has the browser's own error page, and its port may serve something else tomorrow. */
function registerWorker() {
  const { trustedTypes } = /** @type {any} */ (globalThis);
  const policy = trustedTypes?.createPolicy("app-worker", { createScriptURL: () => WORKER });
  navigator.serviceWorker?.register(policy?.createScriptURL("") ?? WORKER, { scope: "/" }).catch(() => {
    // The app works without it.
  });
}

addEventListener("beforeinstallprompt", (event) => (offer = /** @type {any} */ (event)));
if (isApp()) registerWorker();
else addEventListener("appinstalled", registerWorker, { once: true });
