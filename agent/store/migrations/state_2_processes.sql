-- From format 2 to 3: processes share their settings, and a fleet member sends its sample's weights.
ALTER TABLE processes ADD COLUMN setting INTEGER NOT NULL DEFAULT 0;
CREATE TABLE process_settings (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL, body BLOB NOT NULL
);
DROP INDEX processes_by_age;
CREATE INDEX processes_by_age ON processes (stored) WHERE NOT is_live;

ALTER TABLE sample ADD COLUMN unsent_weight REAL NOT NULL DEFAULT 0;
UPDATE sample SET unsent_weight = unsent;
