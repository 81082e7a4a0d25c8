-- The tables of format 1 become those of format 2. Python fills in the new columns.
ALTER TABLE rejections ADD COLUMN origin TEXT NOT NULL DEFAULT '';
UPDATE rejections SET origin = source;

ALTER TABLE processes RENAME TO processes_1;
CREATE TABLE processes (
    id TEXT PRIMARY KEY, is_live INTEGER NOT NULL, stored REAL NOT NULL, last_time REAL NOT NULL,
    repeat_key TEXT NOT NULL, text TEXT NOT NULL, state BLOB NOT NULL
);
INSERT INTO processes SELECT id, 1, 0, 0, '', '', state FROM processes_1 ORDER BY rowid;
DROP TABLE processes_1;
CREATE INDEX processes_by_age ON processes (stored, last_time, is_live);
CREATE INDEX processes_by_last_time ON processes (last_time);
CREATE INDEX processes_by_repeat_key ON processes (repeat_key);

ALTER TABLE cases RENAME COLUMN uid TO id;
ALTER TABLE cases RENAME COLUMN label TO label_id;
ALTER TABLE cases RENAME COLUMN suppression TO suppression_id;
ALTER TABLE cases RENAME COLUMN likeness TO repeat_key;
ALTER TABLE cases RENAME COLUMN grp TO group_id;
-- SQLite 3.34 cannot drop a column, so the one that goes becomes one that is new.
ALTER TABLE cases RENAME COLUMN text TO uid;
ALTER TABLE cases ADD COLUMN scope BLOB NOT NULL DEFAULT '{"detector": ""}';
ALTER TABLE cases ADD COLUMN changed REAL NOT NULL DEFAULT 0;
UPDATE cases SET changed = time, uid = '';
DROP INDEX findings_by_time;
ALTER TABLE case_bodies RENAME COLUMN uid TO id;
DROP INDEX cases_by_likeness;
CREATE INDEX cases_by_repeat_key ON cases (repeat_key);
CREATE INDEX cases_by_uid ON cases (uid) WHERE uid != '';
CREATE INDEX cases_by_label ON cases (label_id) WHERE label_id IS NOT NULL;

ALTER TABLE queue RENAME COLUMN grp TO group_id;
ALTER TABLE queue RENAME COLUMN uid TO case_id;
ALTER TABLE queue ADD COLUMN kind TEXT NOT NULL DEFAULT '';

ALTER TABLE reports ADD COLUMN agent TEXT NOT NULL DEFAULT '';
UPDATE reports SET agent = coalesce((SELECT max(agent) FROM cases WHERE cases.task = reports.task AND task != ''), '');
ALTER TABLE reports ADD COLUMN label TEXT;
ALTER TABLE reports ADD COLUMN grounds BLOB NOT NULL DEFAULT '{}';
ALTER TABLE reports ADD COLUMN overview BLOB NOT NULL DEFAULT '{}';
ALTER TABLE reports ADD COLUMN text TEXT NOT NULL DEFAULT '';
-- A report that showed no process was called quiet.
UPDATE reports SET overview = '{"gap": "not_started"}' WHERE CAST(tree AS TEXT) = '[]';
CREATE INDEX reports_by_sample ON reports (sha256);

ALTER TABLE labels RENAME COLUMN uid TO case_id;
ALTER TABLE labels RENAME COLUMN likeness TO repeat_key;
ALTER TABLE labels RENAME COLUMN behaviours TO scope;
ALTER TABLE labels RENAME COLUMN announced TO sent_to_fleet;
ALTER TABLE labels ADD COLUMN in_force INTEGER NOT NULL DEFAULT 0;
ALTER TABLE labels ADD COLUMN question_kind TEXT NOT NULL DEFAULT '';
-- The old likeness took in too much. Until it has a new key, a label covers only its own case.
UPDATE labels SET repeat_key = '', scope = json_object('detector', '', 'behaviours', json(CAST(scope AS TEXT)));
DROP INDEX labels_by_likeness;
CREATE INDEX labels_by_repeat_key ON labels (repeat_key, time);

ALTER TABLE journal ADD COLUMN file TEXT NOT NULL DEFAULT 'findings.jsonl';
ALTER TABLE outbox ADD COLUMN target TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN subject TEXT NOT NULL DEFAULT '';
DROP INDEX outbox_by_turn;
CREATE INDEX outbox_by_turn ON outbox (target, turn);
CREATE INDEX outbox_by_subject ON outbox (subject) WHERE subject != '';

CREATE TABLE sample (
    key TEXT PRIMARY KEY, spec TEXT NOT NULL, count INTEGER NOT NULL, weight REAL NOT NULL, unsent INTEGER NOT NULL,
    stored REAL NOT NULL, agent TEXT NOT NULL, snapshot BLOB NOT NULL
);
CREATE INDEX sample_by_spec ON sample (spec);
CREATE TABLE label_outcomes (
    label_id TEXT PRIMARY KEY, case_id TEXT NOT NULL, fate TEXT NOT NULL, why TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE rules (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, level TEXT NOT NULL, author TEXT NOT NULL, kind TEXT NOT NULL,
    file TEXT NOT NULL, always_alert INTEGER NOT NULL, in_force INTEGER NOT NULL, matches INTEGER NOT NULL,
    last_match REAL
);
CREATE TABLE fleet_rules (
    release INTEGER NOT NULL, part INTEGER NOT NULL, parts INTEGER NOT NULL, body BLOB NOT NULL,
    PRIMARY KEY (release, part)
);

-- Findings as they are listed, searched and joined into incidents: see FindingRow and IncidentRecord.
CREATE TABLE findings (
    number INTEGER PRIMARY KEY,
    case_id TEXT NOT NULL UNIQUE REFERENCES cases ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    incident_id TEXT NOT NULL, place INTEGER NOT NULL, host_name TEXT NOT NULL, person TEXT NOT NULL,
    detector TEXT NOT NULL, status TEXT NOT NULL, severity INTEGER NOT NULL, first_time REAL NOT NULL,
    time REAL NOT NULL, title TEXT NOT NULL, title_rank INTEGER NOT NULL, tactics TEXT NOT NULL, steps TEXT NOT NULL,
    techniques TEXT NOT NULL, tied_to TEXT NOT NULL, tied_by TEXT NOT NULL, is_caused INTEGER NOT NULL
);
CREATE INDEX findings_by_incident ON findings (incident_id, place, person);
CREATE INDEX findings_by_time ON findings (first_time, status, severity, time, detector, host_name, techniques);
CREATE INDEX findings_by_host ON findings (host_name);
-- Trigrams, so that any part of a word is found, in any script. The text is in lower case already.
CREATE VIRTUAL TABLE finding_text USING fts5 (text, tokenize = 'trigram case_sensitive 1', columnsize = 0);
CREATE TRIGGER finding_goes AFTER DELETE ON findings BEGIN DELETE FROM finding_text WHERE rowid = old.number; END;

CREATE TABLE ties (
    key INTEGER NOT NULL, role INTEGER NOT NULL, time REAL NOT NULL,
    finding INTEGER NOT NULL REFERENCES findings ON DELETE CASCADE, detail TEXT NOT NULL, seconds REAL NOT NULL,
    says TEXT NOT NULL, PRIMARY KEY (key, role, time, finding, detail)
) WITHOUT ROWID;
CREATE INDEX ties_by_finding ON ties (finding);

CREATE TABLE incidents (
    id TEXT PRIMARY KEY, host TEXT NOT NULL, host_name TEXT NOT NULL, task TEXT NOT NULL, agent TEXT NOT NULL,
    status TEXT NOT NULL, severity INTEGER NOT NULL, title TEXT NOT NULL, first_time REAL NOT NULL,
    last_time REAL NOT NULL, size INTEGER NOT NULL, tactics TEXT NOT NULL, techniques TEXT NOT NULL,
    resolved_by TEXT NOT NULL, merged_into TEXT NOT NULL, stored REAL NOT NULL, revision INTEGER NOT NULL,
    announced TEXT NOT NULL, told INTEGER NOT NULL
);
CREATE INDEX incidents_worst_first ON incidents (severity, first_time, status, size, last_time, host_name);
CREATE INDEX incidents_by_time ON incidents (first_time, status, size);
CREATE INDEX incidents_by_status ON incidents (status, size);
CREATE INDEX incidents_by_host ON incidents (host_name);
CREATE INDEX incidents_by_task ON incidents (task) WHERE task != '';
-- The hashes and destinations that link incidents across hosts.
CREATE TABLE marks (
    mark TEXT NOT NULL, incident_id TEXT NOT NULL REFERENCES incidents ON DELETE CASCADE, PRIMARY KEY (mark, incident_id)
) WITHOUT ROWID;
CREATE INDEX marks_by_incident ON marks (incident_id);
