-- The demos that were loaded, so that a second click opens one instead of making a copy.
CREATE TABLE IF NOT EXISTS demos (
    name TEXT PRIMARY KEY,
    model_id INTEGER NOT NULL REFERENCES models (id) ON DELETE CASCADE,
    dataset_id INTEGER NOT NULL REFERENCES datasets (id) ON DELETE CASCADE,
    batch TEXT
);
