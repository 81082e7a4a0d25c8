-- The state database as this release makes it. A change needs a new STATE_FORMAT and a step in ../migrations.
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
INSERT INTO settings VALUES ('state_id', CAST(json_quote(lower(hex(randomblob(6)))) AS BLOB));
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE rejections (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, source TEXT NOT NULL, explanation TEXT NOT NULL, origin TEXT NOT NULL
);

-- The process table, and the processes that have lately left it.
CREATE TABLE hosts (name TEXT PRIMARY KEY, state BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE correlation_groups (key TEXT PRIMARY KEY, stored REAL NOT NULL, matches BLOB NOT NULL);
CREATE TABLE processes (
    id TEXT PRIMARY KEY, is_live INTEGER NOT NULL, stored REAL NOT NULL, last_time REAL NOT NULL,
    repeat_key TEXT NOT NULL, text TEXT NOT NULL, state BLOB NOT NULL, setting INTEGER NOT NULL
);
CREATE TABLE process_settings (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL, body BLOB NOT NULL
);
CREATE INDEX processes_by_age ON processes (stored) WHERE NOT is_live;
CREATE INDEX processes_by_last_time ON processes (last_time);
CREATE INDEX processes_by_repeat_key ON processes (repeat_key);

-- Findings and review items: see CaseRecord.
CREATE TABLE cases (
    id TEXT PRIMARY KEY, detector TEXT NOT NULL, host TEXT NOT NULL, tree TEXT NOT NULL, task TEXT NOT NULL,
    agent TEXT NOT NULL, level TEXT NOT NULL, status TEXT NOT NULL, is_finding INTEGER NOT NULL, label_id TEXT,
    suppression_id INTEGER, repeat_key TEXT NOT NULL, group_id TEXT NOT NULL, first_time REAL NOT NULL,
    time REAL NOT NULL, stored REAL NOT NULL, revision INTEGER NOT NULL, announced TEXT NOT NULL,
    uid TEXT NOT NULL, scope BLOB NOT NULL, changed REAL NOT NULL, follows TEXT NOT NULL, known_since REAL NOT NULL,
    unchecked_log TEXT NOT NULL
);
-- Apart from the rest, so that a scan reads narrow rows.
CREATE TABLE case_bodies (id TEXT PRIMARY KEY REFERENCES cases ON DELETE CASCADE, body BLOB NOT NULL);
CREATE INDEX cases_by_repeat_key ON cases (repeat_key);
CREATE INDEX cases_by_group ON cases (group_id, status, level);
CREATE INDEX cases_by_tree ON cases (tree);
CREATE INDEX cases_by_task ON cases (task) WHERE task != '';
CREATE INDEX cases_by_uid ON cases (uid) WHERE uid != '';
CREATE INDEX cases_by_first ON cases (follows) WHERE follows != '';
CREATE INDEX cases_by_unchecked_log ON cases (unchecked_log, first_time) WHERE unchecked_log != '';
CREATE INDEX cases_by_label ON cases (label_id) WHERE label_id IS NOT NULL;
CREATE INDEX cases_by_suppression ON cases (suppression_id) WHERE suppression_id IS NOT NULL;
CREATE INDEX cases_by_age ON cases (stored);
CREATE TABLE queue (
    group_id TEXT PRIMARY KEY, case_id TEXT NOT NULL, host TEXT NOT NULL, why TEXT NOT NULL, priority REAL NOT NULL,
    skipped REAL NOT NULL DEFAULT 0, kind TEXT NOT NULL
);

CREATE TABLE labels (
    id TEXT PRIMARY KEY, answer TEXT NOT NULL, case_id TEXT NOT NULL, slot TEXT NOT NULL, verdict TEXT NOT NULL,
    analyst TEXT NOT NULL, time REAL NOT NULL, note TEXT NOT NULL, repeat_key TEXT NOT NULL, scope BLOB NOT NULL,
    task TEXT NOT NULL, undone INTEGER NOT NULL, sent_to_fleet INTEGER NOT NULL, body BLOB, in_force INTEGER NOT NULL,
    question_kind TEXT NOT NULL, reopened INTEGER NOT NULL
);
CREATE INDEX labels_by_case ON labels (case_id, time);
CREATE INDEX labels_by_repeat_key ON labels (repeat_key, time);
CREATE INDEX labels_by_answer ON labels (answer);
CREATE INDEX labels_by_task ON labels (task, time) WHERE task != '';
CREATE INDEX labels_by_time ON labels (time);
CREATE INDEX labels_unsent ON labels (time) WHERE NOT sent_to_fleet;
CREATE INDEX labels_malicious ON labels (scope, in_force, verdict) WHERE in_force AND verdict = 'malicious';
CREATE TABLE resolved_findings (case_id TEXT NOT NULL, label_id TEXT NOT NULL, PRIMARY KEY (case_id, label_id)) WITHOUT ROWID;
CREATE INDEX resolved_findings_by_label ON resolved_findings (label_id);
-- Labels as a fleet's central Vedette has signed them.
CREATE TABLE label_copies (version INTEGER PRIMARY KEY, label_id TEXT NOT NULL, signed BLOB NOT NULL);
CREATE INDEX label_copies_by_label ON label_copies (label_id);
CREATE TABLE suppressions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, host TEXT NOT NULL, image TEXT NOT NULL, parent TEXT NOT NULL,
    command TEXT NOT NULL, reason TEXT NOT NULL, expires REAL NOT NULL, author TEXT NOT NULL, created REAL NOT NULL,
    rule TEXT NOT NULL, account TEXT NOT NULL, is_central INTEGER NOT NULL
);

-- What the site runs, and what became of each label.
CREATE TABLE sample (
    key TEXT PRIMARY KEY, spec TEXT NOT NULL, count INTEGER NOT NULL, weight REAL NOT NULL, unsent INTEGER NOT NULL,
    stored REAL NOT NULL, agent TEXT NOT NULL, snapshot BLOB NOT NULL, unsent_weight REAL NOT NULL
);
CREATE INDEX sample_by_spec ON sample (spec);
CREATE TABLE label_outcomes (
    version TEXT NOT NULL, label_id TEXT NOT NULL, case_id TEXT NOT NULL, fate TEXT NOT NULL, why TEXT NOT NULL,
    was TEXT NOT NULL, now TEXT NOT NULL, moved INTEGER NOT NULL, PRIMARY KEY (version, label_id)
) WITHOUT ROWID;

-- Users' rules, and the parts in which a fleet's have come.
CREATE TABLE rules (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, level TEXT NOT NULL, author TEXT NOT NULL, kind TEXT NOT NULL,
    file TEXT NOT NULL, always_alert INTEGER NOT NULL, in_force INTEGER NOT NULL, matches INTEGER NOT NULL,
    last_match REAL, off TEXT NOT NULL
);
CREATE TABLE fleet_rules (
    release INTEGER NOT NULL, part INTEGER NOT NULL, parts INTEGER NOT NULL, body BLOB NOT NULL,
    PRIMARY KEY (release, part)
);

-- Models, and what the gate said of each.
CREATE TABLE models (
    id INTEGER PRIMARY KEY, version TEXT NOT NULL, slot TEXT NOT NULL, parent TEXT NOT NULL, time REAL NOT NULL,
    source TEXT NOT NULL, decision TEXT NOT NULL, reason TEXT NOT NULL, labels INTEGER NOT NULL, figures BLOB NOT NULL,
    forecast BLOB NOT NULL
);
CREATE TABLE scores (id INTEGER PRIMARY KEY AUTOINCREMENT, version TEXT NOT NULL, time REAL NOT NULL, scores BLOB NOT NULL);

-- What has been committed but not yet delivered.
CREATE TABLE journal (id INTEGER PRIMARY KEY, line BLOB NOT NULL, file TEXT NOT NULL);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, lane TEXT NOT NULL, turn INTEGER NOT NULL, time REAL NOT NULL,
    topic TEXT NOT NULL, retain INTEGER NOT NULL, payload BLOB NOT NULL, target TEXT NOT NULL, subject TEXT NOT NULL,
    -- See OutboxMessage.
    tries INTEGER NOT NULL DEFAULT 0, fault TEXT NOT NULL DEFAULT '', why TEXT NOT NULL DEFAULT '', due REAL DEFAULT 0,
    reached TEXT NOT NULL DEFAULT ''
);
CREATE INDEX outbox_by_turn ON outbox (target, fault, turn);
CREATE INDEX outbox_set_aside ON outbox (target, fault, topic, due) WHERE fault > '';
CREATE INDEX outbox_by_subject ON outbox (subject) WHERE subject != '';
CREATE INDEX outbox_by_lane ON outbox (lane, turn);
CREATE TABLE agents (name TEXT PRIMARY KEY, time REAL NOT NULL, status BLOB NOT NULL);
