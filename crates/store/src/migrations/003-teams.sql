-- What agents have told a person, until it is dismissed.
CREATE TABLE notifications (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    at     INTEGER NOT NULL, -- milliseconds since the Unix epoch
    sender TEXT NOT NULL,    -- a session's name, or a team's
    text   TEXT NOT NULL
) STRICT;

-- Teams whose `continue` has been acted on, which happens once.
CREATE TABLE takeovers (
    team    TEXT PRIMARY KEY,
    setting TEXT NOT NULL -- JSON: its path, agent and `continue` at the time
) STRICT, WITHOUT ROWID;
