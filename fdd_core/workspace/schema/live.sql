-- Live monitoring. Times are seconds since 1970, UTC. Ids are never reused.

CREATE TABLE IF NOT EXISTS units (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,                -- a key of SOURCES
    source_settings TEXT NOT NULL,       -- JSON, without the secrets
    settings TEXT NOT NULL,              -- JSON of UnitSettings
    enabled INTEGER NOT NULL DEFAULT 1,
    revision INTEGER NOT NULL DEFAULT 1  -- rises with every change, which is how the loop notices one
);

-- Apart from the units, so that no query for a page can pick them up.
CREATE TABLE IF NOT EXISTS unit_secrets (
    unit_id INTEGER PRIMARY KEY REFERENCES units (id) ON DELETE CASCADE,
    secrets TEXT NOT NULL
);

-- The newest row for a recipe names its model. The empty recipe stands for all that have no model of their own.
CREATE TABLE IF NOT EXISTS deployments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    unit_id INTEGER NOT NULL REFERENCES units (id) ON DELETE CASCADE,
    recipe TEXT NOT NULL DEFAULT '',
    model_id INTEGER REFERENCES models,  -- NULL withdraws the recipe's model
    deployed_at REAL NOT NULL,
    deployed_by TEXT NOT NULL,
    note TEXT NOT NULL DEFAULT '',
    effective_at REAL                    -- the time of the first sample that it scored
);
CREATE INDEX IF NOT EXISTS deployments_by_unit ON deployments (unit_id, recipe, id);

-- What the overview shows, as the loop last saw it.
CREATE TABLE IF NOT EXISTS unit_status (
    unit_id INTEGER PRIMARY KEY REFERENCES units (id) ON DELETE CASCADE,
    updated_at REAL NOT NULL,
    status TEXT NOT NULL                 -- JSON of UnitStatus
);

-- Where a unit resumes. Written in the same transaction as its samples and alarms.
CREATE TABLE IF NOT EXISTS unit_checkpoints (
    unit_id INTEGER PRIMARY KEY REFERENCES units (id) ON DELETE CASCADE,
    checkpoint TEXT NOT NULL,            -- JSON: the source's cursor, the grid and the batch cutter
    stream BLOB                          -- Stream.state()
);

-- A batch, or a stretch of continuous running, scored by one model.
CREATE TABLE IF NOT EXISTS runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    unit_id INTEGER NOT NULL REFERENCES units (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    is_batch INTEGER NOT NULL,
    recipe TEXT NOT NULL,
    model_id INTEGER NOT NULL REFERENCES models,
    columns TEXT NOT NULL,               -- JSON: the names of the values in live_samples
    policy TEXT NOT NULL,                -- JSON of AlarmPolicy
    timed INTEGER NOT NULL,              -- 0: the data has no clock, and its times are those of arrival
    started_at REAL NOT NULL,
    ended_at REAL,
    samples INTEGER,
    peak REAL,
    severity REAL,                       -- the verdict on the finished batch: over 1 is abnormal
    archived INTEGER NOT NULL DEFAULT 0, -- its samples have moved to Parquet
    start_state BLOB                     -- Stream.state(), where a stretch carries on from the one before
);
CREATE INDEX IF NOT EXISTS runs_by_unit ON runs (unit_id, id);
CREATE UNIQUE INDEX IF NOT EXISTS runs_by_name ON runs (unit_id, name);
CREATE INDEX IF NOT EXISTS runs_to_archive ON runs (id) WHERE ended_at IS NOT NULL AND NOT archived;
CREATE INDEX IF NOT EXISTS runs_by_end ON runs (ended_at);

-- The data set made of a unit's finished runs, and the last run in it.
CREATE TABLE IF NOT EXISTS unit_datasets (
    unit_id INTEGER PRIMARY KEY REFERENCES units (id) ON DELETE CASCADE,
    dataset_id INTEGER NOT NULL REFERENCES datasets (id) ON DELETE CASCADE,
    last_run_id INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS live_samples (
    run_id INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    row INTEGER NOT NULL,
    time REAL NOT NULL,
    sample TEXT NOT NULL,                -- JSON: values in the order of runs.columns, null for a gap
    severity REAL,
    alarm INTEGER NOT NULL,
    PRIMARY KEY (run_id, row)
) WITHOUT ROWID;

-- The journal outlives units, runs and models, so it keeps their names.
CREATE TABLE IF NOT EXISTS alarms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    unit_id INTEGER NOT NULL,
    unit TEXT NOT NULL,
    kind TEXT NOT NULL,                  -- process; or a data alert: silent, missing, frozen, no model, stopped
    tag TEXT NOT NULL DEFAULT '',        -- the top suspect, or the tag that the alert is about
    priority TEXT NOT NULL,              -- low, medium, high or critical
    sentence TEXT NOT NULL,
    batch TEXT,
    run_id INTEGER,
    row INTEGER,
    model_id INTEGER,
    model TEXT,
    peak REAL,
    repeats INTEGER NOT NULL DEFAULT 0,
    raised_at REAL NOT NULL,
    returned_at REAL,
    acknowledged_at REAL,
    acknowledged_by TEXT,
    shelved_until REAL,
    state TEXT GENERATED ALWAYS AS (CASE
        WHEN shelved_until IS NOT NULL THEN 'shelved'
        WHEN returned_at IS NULL AND acknowledged_at IS NULL THEN 'unacknowledged'
        WHEN returned_at IS NULL THEN 'acknowledged'
        WHEN acknowledged_at IS NULL THEN 'returned'
        ELSE 'closed' END) STORED
);
CREATE INDEX IF NOT EXISTS alarms_by_state ON alarms (state, unit_id);
CREATE INDEX IF NOT EXISTS alarms_by_unit ON alarms (unit_id, kind);
CREATE INDEX IF NOT EXISTS alarms_standing ON alarms (unit_id, kind) WHERE returned_at IS NULL;
CREATE INDEX IF NOT EXISTS alarms_by_time ON alarms (raised_at);
CREATE INDEX IF NOT EXISTS alarms_by_run ON alarms (run_id);

-- Apart from the alarms, so that searching the journal does not read it.
CREATE TABLE IF NOT EXISTS alarm_diagnoses (
    alarm_id INTEGER PRIMARY KEY REFERENCES alarms (id) ON DELETE CASCADE,
    suspects TEXT NOT NULL               -- JSON: every tag's contribution and deviation when it was raised, worst first
);

-- Append-only: a reader keeps the last id that it has seen.
CREATE TABLE IF NOT EXISTS alarm_events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    alarm_id INTEGER NOT NULL REFERENCES alarms (id) ON DELETE CASCADE,
    event TEXT NOT NULL,                 -- raised, repeated, returned, acknowledged, shelved, unshelved or commented
    time REAL NOT NULL,
    user TEXT NOT NULL DEFAULT '',
    text TEXT NOT NULL DEFAULT ''
);
CREATE INDEX IF NOT EXISTS alarm_events_by_alarm ON alarm_events (alarm_id);

CREATE TABLE IF NOT EXISTS live_settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Presses of the simulator's fault buttons. NULL ends the fault.
CREATE TABLE IF NOT EXISTS simulator_faults (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    unit_id INTEGER NOT NULL REFERENCES units (id) ON DELETE CASCADE,
    fault TEXT
);
