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
