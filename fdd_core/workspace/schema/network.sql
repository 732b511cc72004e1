-- Times are seconds since 1970, UTC.

-- Pushes that were acknowledged, kept until their unit has committed them.
CREATE TABLE IF NOT EXISTS push_inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    unit_id INTEGER NOT NULL REFERENCES units (id) ON DELETE CASCADE,
    size INTEGER NOT NULL,      -- bytes
    observations TEXT NOT NULL  -- JSON: [[time, tag, value], ...]
);
CREATE INDEX IF NOT EXISTS push_inbox_by_unit ON push_inbox (unit_id, id, size);

-- Who is told of alarms. Each reads alarm_events at its own pace.
CREATE TABLE IF NOT EXISTS receivers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    service TEXT NOT NULL,            -- what may be shown of the address
    unit_ids TEXT NOT NULL,           -- JSON; empty for every unit
    least_priority TEXT NOT NULL,
    last_event_id INTEGER NOT NULL,   -- all up to here is sent, or was not for this receiver
    sent_at REAL,
    problem TEXT NOT NULL DEFAULT '', -- why the last try failed
    address TEXT NOT NULL             -- an Apprise URL, which holds credentials: never shown
);
