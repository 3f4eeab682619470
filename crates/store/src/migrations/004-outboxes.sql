-- What each notifier has been told, and what it is still owed. It holds no address or token.
CREATE TABLE outboxes (
    notifier TEXT PRIMARY KEY, -- its label, such as `ntfy` or `ntfy-2`
    outbox   TEXT NOT NULL     -- JSON
) STRICT, WITHOUT ROWID;
