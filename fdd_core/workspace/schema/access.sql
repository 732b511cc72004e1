-- Times are seconds since 1970, UTC. Passwords, sign-in keys and tokens are stored only as hashes.
CREATE TABLE IF NOT EXISTS accounts (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL,  -- viewer, operator, engineer
    password_hash TEXT NOT NULL
);

-- A row per signed-in browser.
CREATE TABLE IF NOT EXISTS sign_ins (
    key_hash TEXT PRIMARY KEY,
    account TEXT NOT NULL COLLATE NOCASE REFERENCES accounts (name) ON DELETE CASCADE,
    seen REAL NOT NULL
);

CREATE TABLE IF NOT EXISTS api_tokens (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    token_hash TEXT NOT NULL UNIQUE,
    unit_id INTEGER,  -- the one unit to which it may push; NULL for a token that reads
    created REAL NOT NULL
);

CREATE TABLE IF NOT EXISTS audit_trail (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    who TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL
);
