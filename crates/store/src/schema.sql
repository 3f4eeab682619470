-- Version 5, as release 0.2.0 made it. It is never edited: a change is a migration in open.rs.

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

-- By the quarter of an hour, on which a day begins in every time zone. It outlives its session.
CREATE TABLE usage (
    at            INTEGER NOT NULL, -- milliseconds since the Unix epoch
    session_id    TEXT NOT NULL,
    session       TEXT NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          INTEGER, -- millionths of a US dollar
    PRIMARY KEY (at, session_id)
) STRICT, WITHOUT ROWID;

-- Those that are accounted for, so that discovery doesn't take their transcripts for new sessions.
CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,
    session_id TEXT, -- NULL if no session has it any more
    at         INTEGER NOT NULL -- when it was met, or lost its session
) STRICT, WITHOUT ROWID;

CREATE INDEX conversations_by_session ON conversations (session_id);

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

-- What each notifier has been told, and what it is still owed. It holds no address or token.
CREATE TABLE outboxes (
    notifier TEXT PRIMARY KEY, -- its label, such as `ntfy` or `ntfy-2`
    outbox   TEXT NOT NULL     -- JSON
) STRICT, WITHOUT ROWID;

-- Names these records to other hosts. A database that takes this one's place gets another.
CREATE TABLE instance (id TEXT NOT NULL) STRICT;
INSERT INTO instance VALUES (lower(hex(randomblob(16))));

-- Messages to other hosts.
CREATE TABLE letters (
    number  INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    address TEXT NOT NULL, -- name@host
    key     TEXT,
    open    INTEGER NOT NULL,
    letter  TEXT NOT NULL -- JSON
) STRICT;

CREATE INDEX letters_by_address ON letters (address, key);
CREATE INDEX open_letters ON letters (number) WHERE open;

-- Letters from other hosts. A row outlives its message, so that a late copy is still known for one.
CREATE TABLE arrivals (
    host       TEXT NOT NULL,
    letter     TEXT NOT NULL,
    at         INTEGER NOT NULL, -- milliseconds since the Unix epoch
    message_id TEXT,
    refusal    TEXT, -- with neither, it was recalled before it came
    PRIMARY KEY (host, letter)
) STRICT, WITHOUT ROWID;
