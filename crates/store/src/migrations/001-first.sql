CREATE TABLE sessions (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL UNIQUE,
    session  TEXT NOT NULL, -- JSON
    progress TEXT           -- JSON: how far the current run's output has been read
) STRICT;

CREATE TABLE messages (
    id         TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number     INTEGER NOT NULL,
    key        TEXT,
    open       INTEGER NOT NULL,
    message    TEXT NOT NULL, -- JSON
    UNIQUE (session_id, number),
    UNIQUE (session_id, key)
) STRICT;

CREATE INDEX open_messages ON messages (session_id, number) WHERE open;

-- Events outlive their session, so they keep the name that it had.
CREATE TABLE events (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    at         INTEGER NOT NULL, -- milliseconds since the Unix epoch
    session_id TEXT,
    session    TEXT,
    run        INTEGER,
    summary    TEXT NOT NULL,
    event      TEXT NOT NULL -- JSON
) STRICT;

CREATE INDEX events_by_session ON events (session_id, seq);
CREATE INDEX events_by_time ON events (at);
