// The app's service worker. It stores nothing, so no page is ever stale. It only says when the server is away, since an
// app has no address bar to reload with.

const LONGEST_WAIT = 15_000;
/** What a proxy answers for a server that is down. */
const BAD_GATEWAY = [502, 503, 504];

function unreachable() {
  const nonce = crypto.randomUUID();
  const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Can't reach dogwatch</title>
<style nonce="${nonce}">
  main { max-width: 420px; margin: 20vh auto 0; padding: 0 16px; font: 16px/1.5 system-ui, sans-serif; }
  h1 { font-size: 22px; }
  button { min-height: 44px; padding: 0 20px; border: 0; border-radius: 7px; background: #1f4fd8; color: #fff; font: inherit; }
</style>
<main>
  <h1>Can't reach dogwatch</h1>
  <p>Check this device's connection and VPN, and that the computer is awake and serves the dashboard.</p>
  <p>This page keeps trying.</p>
  <button type="button">Try again now</button>
</main>
<script nonce="${nonce}">
  document.querySelector("button").onclick = () => location.reload();
  const look = () => fetch("/", { method: "HEAD", signal: AbortSignal.timeout(${LONGEST_WAIT}) })
    .then((response) => response.ok, () => false)
    .then((isBack) => (isBack ? location.reload() : setTimeout(look, 2000)));
  setTimeout(look, 2000);
</script>`;
  const policy = `default-src 'none'; connect-src 'self'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'`;
  const headers = { "content-type": "text/html; charset=utf-8", "content-security-policy": policy };
  return new Response(page, { status: 503, headers });
}

/** @param {Request} request */
async function openPage(request) {
  /** @type {Promise<null>} */
  const late = new Promise((resolve) => setTimeout(() => resolve(null), LONGEST_WAIT));
  const response = await Promise.race([fetch(request).catch(() => null), late]);
  return response && !BAD_GATEWAY.includes(response.status) ? response : unreachable();
}

// The type checker knows only a window's events.
const worker = /** @type {any} */ (self);
worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("fetch", (/** @type {{ request: Request, respondWith: Function }} */ event) => {
  const { mode, url } = event.request;
  if (mode === "navigate" && new URL(url).pathname === "/") event.respondWith(openPage(event.request));
});
