// The token, which is kept in the origin's own storage. A cookie would go to every port of the host.

const KEY = "dogwatch-token";
/** For a browser that stores nothing. */
let remembered = "";

export function token() {
  try {
    return localStorage.getItem(KEY) ?? remembered;
  } catch {
    return remembered;
  }
}

export function authorization(secret = token()) {
  return { authorization: `Bearer ${secret}` };
}

/** Takes a token or a ticket out of the address. A wrong one doesn't replace the token that is kept. */
export async function signIn() {
  const given = new URLSearchParams(location.search).get("token");
  if (given === null) return;
  history.replaceState(null, "", `/${location.hash}`);
  try {
    const response = await fetch("/sign-in", { method: "POST", headers: authorization(given) });
    if (!response.ok) return;
    remembered = await response.text();
    localStorage.setItem(KEY, remembered);
  } catch {
    // The page goes on with what it has, or says that it isn't signed in.
  }
}

/** `null` if the server can't be reached. */
export async function isSignedIn() {
  const asked = { method: "POST", headers: authorization(), signal: AbortSignal.timeout(5000) };
  const status = (await fetch("/sign-in", asked).catch(() => null))?.status;
  return status === 200 ? true : status === 401 ? false : null;
}
