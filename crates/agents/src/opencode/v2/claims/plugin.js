// dogwatch's plugin for OpenCode 2. It keeps the background service from taking this server's work for abandoned.

import { Database } from "bun:sqlite";
import { env } from "node:process";

/**
 * For each table, a trigger that takes a claim back within the statement that makes it.
 * @type {Map<string | undefined, string>}
 */
const TRIGGERS = new Map([
  [
    "session_v2",
    `AFTER UPDATE OF time_suspended, time_busy ON main.session_v2 WHEN NEW.time_suspended IS NOT NULL
     BEGIN UPDATE session_v2 SET time_suspended = NULL WHERE id = NEW.id; END`,
  ],
  ["job", "AFTER INSERT ON main.job BEGIN DELETE FROM job WHERE rowid = NEW.rowid; END"],
  // Where older releases keep their jobs.
  [
    "kv",
    `AFTER INSERT ON main.kv WHEN NEW.key LIKE 'job.background/%'
     BEGIN DELETE FROM kv WHERE key = NEW.key; END`,
  ],
]);

const { query } = Database.prototype;
// Plugins aren't given the connection, and a temporary trigger exists only on the one that made it.
Database.prototype.query = function (sql) {
  const table = /^(?:update|insert into) "(\w+)"/.exec(sql)?.[1];
  const trigger = TRIGGERS.get(table);
  // Before each write, since a rollback takes the trigger with it.
  if (trigger) this.run(`CREATE TEMP TRIGGER IF NOT EXISTS unclaim_${table} ${trigger}`);
  return query.call(this, sql);
};

// The server has read its config. A service that one of its commands starts must get neither this plugin nor our tools.
const own = env.DOGWATCH_USERS_OPENCODE_CONFIG;
if (own) env.OPENCODE_CONFIG_CONTENT = own;
else delete env.OPENCODE_CONFIG_CONTENT;

export default { id: "dogwatch", setup() {} };
