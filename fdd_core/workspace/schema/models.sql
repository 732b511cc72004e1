-- A row per version. Ids are never reused, so a stored id means one model for good.
CREATE TABLE IF NOT EXISTS models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    parent_id INTEGER REFERENCES models (id) ON DELETE SET NULL,
    dataset_id INTEGER,      -- the training data, which may since have been deleted; NULL for an uploaded model
    method TEXT NOT NULL,
    false_alarm_rate REAL,
    tags TEXT NOT NULL,      -- JSON
    settings TEXT NOT NULL,  -- JSON: what the fit form was given
    created REAL NOT NULL,   -- seconds since 1970, UTC
    summary TEXT NOT NULL,   -- JSON; last, so that lists need not read past it
    UNIQUE (name, version)
);
