-- A finished comparison of models. Its severity traces are in comparisons/<id>.parquet.
CREATE TABLE IF NOT EXISTS comparisons (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    created REAL NOT NULL,   -- seconds since 1970, UTC
    request TEXT NOT NULL,   -- JSON: what was asked for
    result TEXT NOT NULL     -- JSON: the tables, by column; last, so that lists need not read past it
);
