-- Where reading stands.
CREATE TABLE files (path BLOB PRIMARY KEY, signature TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE cursors (
    id INTEGER PRIMARY KEY, owner BLOB NOT NULL, path BLOB NOT NULL, head BLOB NOT NULL, updated REAL NOT NULL,
    fingerprint BLOB NOT NULL, checkpoint BLOB NOT NULL
);
CREATE INDEX cursors_by_owner ON cursors (owner, updated);
CREATE INDEX cursors_by_head ON cursors (head, updated);
CREATE INDEX cursors_by_time ON cursors (updated);
CREATE TABLE messages (id INTEGER PRIMARY KEY, digest BLOB NOT NULL);
CREATE TABLE topics (topic TEXT PRIMARY KEY, updated REAL NOT NULL, states BLOB NOT NULL);
CREATE TABLE event_digests (
    id INTEGER PRIMARY KEY, host TEXT NOT NULL, first REAL NOT NULL, last REAL NOT NULL, input_id INTEGER NOT NULL,
    digests BLOB NOT NULL
);
CREATE INDEX event_digests_by_time ON event_digests (host, last, first, input_id);
CREATE INDEX event_digests_by_input ON event_digests (input_id, host, last, first);
