CREATE TABLE IF NOT EXISTS jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    task TEXT NOT NULL,                     -- module:function
    arguments TEXT NOT NULL,                -- JSON
    state TEXT NOT NULL DEFAULT 'running',  -- running, done, failed, cancelled
    fraction REAL NOT NULL DEFAULT 0,
    message TEXT NOT NULL DEFAULT '',       -- what it is doing, or why it failed
    result TEXT NOT NULL DEFAULT 'null',    -- JSON
    started REAL NOT NULL                   -- seconds since 1970, UTC
);
CREATE INDEX IF NOT EXISTS jobs_by_kind ON jobs (kind, state);
