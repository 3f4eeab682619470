// Lends a page of Chromium to a test. A request names a method of Playwright's page, and gives its arguments.

const { existsSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

// The headless shell starts in under half the processor time of the whole browser.
const PROGRAMS = ["/usr/bin/chromium-headless-shell", "/usr/bin/chromium"];

async function main() {
  const browser = await chromium.launch({ executablePath: PROGRAMS.find(existsSync) });
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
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
    keyboard: page.keyboard,
    own: { seen: () => ({ ...seen, origins: [...seen.origins] }) },
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, owner, method, args } = JSON.parse(line);
    let result;
    try {
      const value = await owners[owner][method](...args);
      result = { value: ["goto", "waitForSelector"].includes(method) ? null : value };
    } catch (error) {
      result = {
        failure: `${error.message}\n${seen.errors.join("\n")}\nThe page says:\n${await page.innerText("body")}`,
      };
    }
    console.log(JSON.stringify({ id, result }));
  }
}

main();
