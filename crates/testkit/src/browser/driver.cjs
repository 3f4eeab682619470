// Lends a page of Chromium to a test. A request names a method of Playwright's page, and gives its arguments.

const { existsSync, readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { setTimeout: pause } = require("node:timers/promises");
const { chromium } = require("playwright-core");

// The headless shell starts in under half the processor time of the whole browser.
const PROGRAMS = ["/usr/bin/chromium-headless-shell", "/usr/bin/chromium"];
const DEVICES = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true },
};
/** What these return can't be put into JSON, or is too long. */
const RETURN_NOTHING = ["goto", "goBack", "reload", "screenshot", "waitForSelector"];
const SWIPE_STEPS = 8;
/** A finger that has rested this long leaves no momentum. */
const REST_MS = 150;

/** The middle of the part of an element that is in the window. */
async function middleOf(page, selector) {
  const element = await page.waitForSelector(selector);
  return element.evaluate((it) => {
    const { left, right, top, bottom } = it.getBoundingClientRect();
    const x = (Math.max(left, 0) + Math.min(right, globalThis.innerWidth)) / 2;
    return { x, y: (Math.max(top, 0) + Math.min(bottom, globalThis.innerHeight)) / 2 };
  });
}

async function swipe(page, cdp, selector, right, down) {
  const { x, y } = await middleOf(page, selector);
  const at = (part) => [{ x: x + right * (part - 0.5), y: y + down * (part - 0.5) }];
  await cdp.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(0) });
  for (let step = 1; step <= SWIPE_STEPS; step++) {
    await cdp.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(step / SWIPE_STEPS) });
  }
  await pause(REST_MS);
  await cdp.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

/** A button that moves just as it is pressed refuses that, and a person would press it again. */
async function press(page, how, selector) {
  const wasRefused = () => globalThis.lastClick?.defaultPrevented && globalThis.lastClick.wasOnButton;
  do {
    await page[how](selector);
  } while (await page.evaluate(wasRefused).catch(() => false));
}

function noteClicks() {
  const note = (event) => {
    globalThis.lastClick = Object.assign(event, { wasOnButton: event.target.matches("[data-acts]") });
  };
  globalThis.addEventListener("click", note, { capture: true });
}

async function wheel(page, selector, down) {
  const { x, y } = await middleOf(page, selector);
  await page.mouse.move(x, y);
  await page.mouse.wheel(0, down);
}

async function seriousFaults(page, cdp) {
  // The debugger is exempt from the page's content security policy, which so stays on.
  if (!(await page.evaluate("'axe' in globalThis"))) {
    const expression = readFileSync(require.resolve("axe-core/axe.min.js"), "utf8");
    await cdp.send("Runtime.evaluate", { expression });
  }
  const violations = await page.evaluate(async () => {
    // Colours are judged as they end up, and not halfway through a fade.
    const finite = globalThis.document
      .getAnimations()
      .filter((it) => it.effect.getComputedTiming().endTime < Infinity);
    finite.filter((it) => it.playState === "running").forEach((it) => it.finish());
    return (await globalThis.axe.run({ preload: false, resultTypes: ["violations"] })).violations;
  });
  return violations.flatMap(({ id, nodes }) =>
    nodes
      .filter(({ impact }) => ["serious", "critical"].includes(impact))
      .map(({ target, failureSummary }) => `${id} at ${target}: ${failureSummary.replace(/\s+/g, " ")}`),
  );
}

async function main() {
  const browser = await chromium.launch({ executablePath: PROGRAMS.find(existsSync) });
  const page = await browser.newPage({ ...DEVICES[process.argv[1]], ignoreHTTPSErrors: true });
  const cdp = await page.context().newCDPSession(page);
  await page.addInitScript(noteClicks);
  page.setDefaultTimeout(45_000);
  const seen = { errors: [], origins: new Set(), loads: 0 };
  page.on("pageerror", (error) => seen.errors.push(error.stack));
  page.on("console", (message) => {
    // A refused request is logged too, and some tests ask for that.
    const isRequest = /^Failed to load resource|^WebSocket connection/.test(message.text());
    if (message.type() === "error" && !isRequest) seen.errors.push(message.text());
  });
  page.on("request", (request) => seen.origins.add(new URL(request.url()).origin));
  page.on("load", () => seen.loads++);
  page.on("dialog", (dialog) => dialog.accept());
  const owners = {
    page,
    cdp,
    context: page.context(),
    keyboard: page.keyboard,
    own: {
      seen: () => ({ ...seen, origins: [...seen.origins] }),
      press: (...args) => press(page, ...args),
      swipe: (...args) => swipe(page, cdp, ...args),
      wheel: (...args) => wheel(page, ...args),
      seriousFaults: () => seriousFaults(page, cdp),
    },
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, owner, method, args } = JSON.parse(line);
    let result;
    try {
      const value = await owners[owner][method](...args);
      result = { value: RETURN_NOTHING.includes(method) ? null : value };
    } catch (error) {
      result = {
        failure: `${error.message}\n${seen.errors.join("\n")}\nThe page says:\n${await page.innerText("body")}`,
      };
    }
    console.log(JSON.stringify({ id, result }));
  }
}

main();
