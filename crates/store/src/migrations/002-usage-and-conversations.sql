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

-- What was used before there was this table is put at the session's start.
INSERT INTO usage
SELECT unixepoch(session ->> 'created_at') / 900 * 900000, id, name,
       session ->> '$.usage.input_tokens', session ->> '$.usage.output_tokens', NULL
FROM sessions
WHERE json_valid(session) AND unixepoch(session ->> 'created_at') IS NOT NULL
  AND session ->> '$.usage.input_tokens' + session ->> '$.usage.output_tokens' > 0;

-- Those that are accounted for, so that discovery doesn't take their transcripts for new sessions.
CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,
    session_id TEXT, -- NULL if no session has it any more
    at         INTEGER NOT NULL -- when it was met, or lost its session
) STRICT, WITHOUT ROWID;

CREATE INDEX conversations_by_session ON conversations (session_id);

INSERT OR REPLACE INTO conversations
SELECT event ->> 'conversation', (SELECT id FROM sessions WHERE id = session_id), unixepoch() * 1000
FROM events
WHERE json_valid(event) AND event ->> 'kind' = 'conversation'
ORDER BY seq;
