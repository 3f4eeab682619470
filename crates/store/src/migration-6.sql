-- No batch or job is deleted, so that an import knows the jobs that were done before.

CREATE TABLE batches (
    id    INTEGER PRIMARY KEY,
    batch TEXT NOT NULL -- JSON
) STRICT;

CREATE TABLE jobs (
    batch_id INTEGER NOT NULL REFERENCES batches,
    number   INTEGER NOT NULL,
    job      TEXT NOT NULL, -- JSON
    PRIMARY KEY (batch_id, number)
) STRICT;

-- A row goes when its schedule has left the config.
CREATE TABLE schedules (
    name          TEXT PRIMARY KEY,
    cron          TEXT NOT NULL,
    handled_until INTEGER NOT NULL -- milliseconds
) STRICT;
