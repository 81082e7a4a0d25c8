-- Where the pulling from each sandbox stands: see Place and Task.
CREATE TABLE sandboxes (
    url TEXT PRIMARY KEY, since REAL NOT NULL, swept REAL NOT NULL, answered REAL NOT NULL, updated REAL NOT NULL,
    rest_seconds REAL NOT NULL
) WITHOUT ROWID;
CREATE TABLE sandbox_tasks (
    url TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, key TEXT NOT NULL, id TEXT NOT NULL,
    listed REAL NOT NULL, is_fresh INTEGER NOT NULL, due REAL, tries INTEGER NOT NULL, first_tried REAL NOT NULL,
    is_begun INTEGER NOT NULL, is_missing INTEGER NOT NULL, why TEXT NOT NULL, PRIMARY KEY (url, key)
) WITHOUT ROWID;
CREATE INDEX sandbox_tasks_waiting ON sandbox_tasks (url, is_fresh DESC, due) WHERE due IS NOT NULL;
