// Tokens by day and by session, and each account's headroom.

import { empty, fill, keepingFocus, make, table } from "./dom.js";
import { chip, clock, counted, link, money, shortDate, tokens } from "./format.js";
import { picker } from "./picker.js";
import { keepReading, now, sessionNamed } from "./store.js";

/** @import { Account, DailyUsage, Headroom, Usage } from "./types.js" */

const DAYS = 14;

/** @type {import("./types.js").View} */
export function usage(signal) {
  const [limits, days, sessions] = [make("div", "accounts"), byDay(), make("div")];
  const since = () => `/usage?since=${new Date(now() - (DAYS - 1) * 86_400_000).toISOString()}`;
  /** @param {DailyUsage[]} rows */
  function showUsage(rows) {
    days.draw(rows);
    const none = () => empty("No usage yet", "Tokens and cost appear here as the agents report them.");
    keepingFocus(() => fill(sessions, rows.length ? bySession(rows) : none()));
  }
  keepReading(signal, since, showUsage, { gap: 2000 });
  const unknown = make("p", "faint");
  /** @param {Account[]} accounts Plain programs have no provider. */
  function showLimits(accounts) {
    const all = accounts.filter((it) => it.account !== "command");
    const silent = all.filter((it) => !it.limited && !it.short && !it.week);
    const names = silent.map((it) => it.account).join(", ");
    fill(limits, all.filter((it) => !silent.includes(it)).map(account));
    fill(unknown, names && `The provider doesn't say how much is left for ${names}.`);
  }
  keepReading(signal, () => "/limits", showLimits, { gap: 1000 });
  return make(
    "div",
    "page",
    make("div", "page-head", make("h1", {}, "Usage and limits")),
    limits,
    unknown,
    days.element,
    sessions,
  );
}

/** @param {Account} it */
function account(it) {
  const until = it.until ? `until ${clock(it.until)}` : "with no reset time";
  const meters = [it.short && meter("Next few hours", it.short), it.week && meter("This week", it.week)];
  return make(
    "section",
    "panel",
    make("h2", {}, it.account),
    make(
      "p",
      "faint",
      counted(it.sessions.length, "session"),
      it.waiting.length > 0 && `, ${it.waiting.length} to go on after the limit`,
    ),
    it.limited && make("p", {}, chip({ state: "limited", reason: it.reason }), ` ${until}`),
    meters.some(Boolean) ? meters : make("p", "faint", "Its provider doesn't say how much is left."),
  );
}

/**
 * @param {string} label
 * @param {Headroom} headroom
 */
function meter(label, { used_percent, resets_at }) {
  const told = make(
    "p",
    {},
    make("span", {}, label),
    make("span", "faint", `${used_percent}% used, resets ${clock(resets_at)}`),
  );
  return make("div", { class: "meter", "data-high": used_percent >= 80 }, told, bar(used_percent / 100));
}

/** @param {number} share */
function bar(share) {
  const filled = make("i");
  filled.style.width = `${Math.min(1, share) * 100}%`;
  return make("div", "gauge", filled);
}

/**
 * @param {DailyUsage[]} rows
 * @returns {Usage & { all: number, unpriced: number }}
 */
function sum(rows) {
  /** @param {"input_tokens" | "output_tokens" | "cost_usd"} field */
  const total = (field) => rows.reduce((sofar, row) => sofar + (row[field] ?? 0), 0);
  const [input_tokens, output_tokens] = [total("input_tokens"), total("output_tokens")];
  const cost_usd = rows.some((row) => row.cost_usd !== null) ? total("cost_usd") : null;
  // An agent may report its cost on a later day than its tokens, so a session's last day decides.
  const lastDays = new Map(rows.map((row) => [row.session, row]));
  const unpriced = [...lastDays.values()].filter(
    (row) => row.cost_usd === null || row.cost_is_partial,
  ).length;
  return { input_tokens, output_tokens, cost_usd, all: input_tokens + output_tokens, unpriced };
}

/** @param {Usage & { unpriced: number }} used */
function summary({ input_tokens, output_tokens, cost_usd, unpriced }) {
  const lack = cost_usd !== null && unpriced > 0;
  const cost = money(cost_usd) + (lack ? `, without ${counted(unpriced, "session")} of unknown cost` : "");
  return [`${tokens(input_tokens)} in`, `${tokens(output_tokens)} out`, cost].filter(Boolean).join(" · ");
}

function byDay() {
  const [period, chart] = [make("p", "faint"), make("div", { class: "columns", "aria-label": "Day" })];
  const { readout, offer } = picker(chart, { isAlwaysOpen: true });
  const element = make(
    "section",
    { class: "panel", hidden: true },
    make("h2", {}, "Tokens by day"),
    period,
    chart,
    readout,
  );
  /** @param {DailyUsage[]} rows */
  function draw(rows) {
    const days = recentDays(rows);
    const highest = Math.max(1, ...days.map(({ used }) => used.all));
    const pieces = days.map(({ date, used }) => {
      const column = make("i", {}, used.all > 0 && make("span", {}, tokens(used.all)));
      column.style.height = `${(used.all / highest) * 100}%`;
      const element = make("div", "column", make("div", {}, column), make("span", "day", date.getDate()));
      return { key: date.toDateString(), words: `${shortDate(date)}: ${summary(used)}`, element };
    });
    element.hidden = rows.length === 0;
    fill(period, `${shortDate(days[0].date)} to ${shortDate(days[DAYS - 1].date)}: ${summary(sum(rows))}`);
    fill(
      chart,
      pieces.map((it) => it.element),
    );
    offer(pieces);
  }
  return { element, draw };
}

/** @param {DailyUsage[]} rows */
function recentDays(rows) {
  // Days are the daemon's, whose time zone may be ahead of ours.
  const last = new Date(Math.max(now(), ...rows.map((row) => new Date(`${row.day}T00:00`).getTime())));
  return Array.from({ length: DAYS }, (_, place) => {
    const date = new Date(last.getFullYear(), last.getMonth(), last.getDate() + place + 1 - DAYS);
    return {
      date,
      used: sum(rows.filter((row) => new Date(`${row.day}T00:00`).getTime() === date.getTime())),
    };
  });
}

/** @param {DailyUsage[]} rows */
function bySession(rows) {
  const sessions = [...Map.groupBy(rows, (row) => row.session)].map(([name, its]) => ({ name, ...sum(its) }));
  sessions.sort((a, b) => b.all - a.all);
  const whole = sum(rows).all || 1;
  const cells = sessions.map((it) => [
    link(sessionNamed(it.name), it.name),
    bar(it.all / whole),
    tokens(it.input_tokens),
    tokens(it.output_tokens),
    it.cost_usd === null ? "unknown" : `${it.unpriced ? "over " : ""}${money(it.cost_usd)}`,
  ]);
  return make(
    "section",
    "panel shares",
    make("h2", {}, "By session"),
    table(["Session", "Share", "In", "Out", "Cost"], cells),
  );
}
