-- What engineers and operators add to batches, models and alarms. Times are seconds since 1970, UTC.
-- A `source` is 'data:ID' or 'unit:ID'. Its `batch` is a name, or 'FIRST:STOP' for rows of continuous data.

-- Every batch of a data set as one model scores it. Only a cache: any row may be dropped.
CREATE TABLE IF NOT EXISTS surveys (
    model_id INTEGER NOT NULL REFERENCES models (id) ON DELETE CASCADE,
    dataset_id INTEGER NOT NULL REFERENCES datasets (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    survey TEXT NOT NULL,  -- JSON
    PRIMARY KEY (model_id, dataset_id)
);

-- Append-only. A batch's latest judgement holds.
CREATE TABLE IF NOT EXISTS batch_notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    batch TEXT NOT NULL,
    judgement TEXT,        -- accepted or rejected; NULL for a comment alone
    comment TEXT NOT NULL,
    user TEXT NOT NULL,
    time REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS batch_notes_by_batch ON batch_notes (source, batch);

CREATE TABLE IF NOT EXISTS lab_results (
    source TEXT NOT NULL,
    batch TEXT NOT NULL,
    quality TEXT NOT NULL,
    value REAL NOT NULL,
    UNIQUE (source, batch, quality)
);

-- By the model's name, so that they hold for all its versions.
CREATE TABLE IF NOT EXISTS specifications (
    model TEXT NOT NULL,
    quality TEXT NOT NULL,
    low REAL,
    high REAL,
    PRIMARY KEY (model, quality)
);

CREATE TABLE IF NOT EXISTS quality_predictors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model_id INTEGER NOT NULL UNIQUE REFERENCES models (id) ON DELETE CASCADE,
    model_hash TEXT NOT NULL,  -- Model.id
    source TEXT NOT NULL,
    time REAL NOT NULL,
    file BLOB NOT NULL         -- as EndQuality.save writes it
);

-- Fault memory. It outlives data sets, units and models, so it keeps their names.
CREATE TABLE IF NOT EXISTS lessons (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    batch TEXT NOT NULL,
    raised INTEGER NOT NULL,   -- the rows of the batch over which the alarm stood
    last INTEGER NOT NULL,
    title TEXT NOT NULL,       -- such as 'batch 41 of Dryer 2'
    cause TEXT NOT NULL,
    fix TEXT NOT NULL,
    user TEXT NOT NULL,
    time REAL NOT NULL,
    fingerprint TEXT NOT NULL  -- JSON of Fingerprint
);
CREATE INDEX IF NOT EXISTS lessons_by_batch ON lessons (source, batch);
