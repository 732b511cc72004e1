-- The samples are in datasets/<folder>/<samples>, and the original files beside them. Ids are never reused.
CREATE TABLE IF NOT EXISTS datasets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    created REAL NOT NULL,       -- seconds since 1970, UTC
    revision INTEGER NOT NULL,   -- rises whenever the samples change, and names their file
    rows INTEGER NOT NULL,
    batch_count INTEGER NOT NULL,
    period REAL,                 -- seconds; NULL without real times
    start TEXT,                  -- ISO 8601; NULL without real times
    end TEXT,
    roles TEXT NOT NULL,         -- JSON: which of time, batch, phase and mode it has
    tags TEXT NOT NULL,          -- JSON
    units TEXT NOT NULL,         -- JSON, by tag
    descriptions TEXT NOT NULL   -- JSON, by tag
);

CREATE TABLE IF NOT EXISTS dataset_batches (
    dataset_id INTEGER NOT NULL REFERENCES datasets (id) ON DELETE CASCADE,
    first_row INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    name TEXT NOT NULL,
    rows INTEGER NOT NULL,
    start TEXT,
    end TEXT,
    PRIMARY KEY (dataset_id, first_row)
) WITHOUT ROWID;

-- What is too long for a list: health, imports, cutting, marks.
CREATE TABLE IF NOT EXISTS dataset_details (
    dataset_id INTEGER NOT NULL REFERENCES datasets (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,        -- JSON
    PRIMARY KEY (dataset_id, kind)
);

CREATE TABLE IF NOT EXISTS import_profiles (
    name TEXT PRIMARY KEY,
    profile TEXT NOT NULL        -- JSON of Profile
);
