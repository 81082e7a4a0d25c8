-- From format 2 to 3. `agent.triage.upgrade` fills the columns that follow from the evidence.
ALTER TABLE cases ADD COLUMN follows TEXT NOT NULL DEFAULT '';
ALTER TABLE cases ADD COLUMN known_since REAL NOT NULL DEFAULT 0;
ALTER TABLE cases ADD COLUMN unchecked_log TEXT NOT NULL DEFAULT '';
CREATE INDEX cases_by_unchecked_log ON cases (unchecked_log, first_time) WHERE unchecked_log != '';
CREATE INDEX cases_by_first ON cases (follows) WHERE follows != '';

ALTER TABLE findings ADD COLUMN points TEXT NOT NULL DEFAULT '';
ALTER TABLE findings ADD COLUMN repeat_id TEXT NOT NULL DEFAULT '';
ALTER TABLE findings ADD COLUMN job_id TEXT NOT NULL DEFAULT '';
ALTER TABLE findings ADD COLUMN recurs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE findings ADD COLUMN starter_id TEXT NOT NULL DEFAULT '';
ALTER TABLE findings ADD COLUMN history TEXT NOT NULL DEFAULT '';
ALTER TABLE findings ADD COLUMN is_only_rare INTEGER NOT NULL DEFAULT 0;
ALTER TABLE findings ADD COLUMN may_roll_out INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ties ADD COLUMN is_loose INTEGER NOT NULL DEFAULT 0;
UPDATE ties SET is_loose = 1 WHERE says IN ('came close in time', 'is in the same process tree');

ALTER TABLE incidents ADD COLUMN told_of TEXT NOT NULL DEFAULT '';
ALTER TABLE incidents ADD COLUMN latest_news TEXT NOT NULL DEFAULT '';
ALTER TABLE incidents ADD COLUMN is_rollout INTEGER NOT NULL DEFAULT 0;
DROP INDEX incidents_by_host;
DROP TABLE marks;
-- What links incidents into campaigns: see Mark, SourceUse and Member.
-- The key's columns come first: otherwise the integrity check of some SQLite releases finds NULLs that are not there.
CREATE TABLE marks (
    value TEXT NOT NULL, kind TEXT NOT NULL, time REAL NOT NULL,
    incident_id TEXT NOT NULL REFERENCES incidents ON DELETE CASCADE, account TEXT NOT NULL, is_weak INTEGER NOT NULL,
    seconds REAL NOT NULL, alias TEXT NOT NULL, how TEXT NOT NULL,
    PRIMARY KEY (value, kind, time, incident_id, account, is_weak)
) WITHOUT ROWID;
CREATE INDEX marks_by_incident ON marks (incident_id);
CREATE TABLE source_uses (
    source TEXT PRIMARY KEY, hosts INTEGER NOT NULL, accounts INTEGER NOT NULL, is_established INTEGER NOT NULL,
    is_new INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE campaign_members (
    incident_id TEXT PRIMARY KEY REFERENCES incidents ON DELETE CASCADE, campaign_id TEXT NOT NULL,
    place INTEGER NOT NULL, shares TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX campaign_members_in_order ON campaign_members (campaign_id, place);

-- An incident is now resolved by labels: on each finding, the resolver's newest or else the one that confirms it.
ALTER TABLE labels ADD COLUMN reopened INTEGER NOT NULL DEFAULT 0;
CREATE TABLE resolved_findings (case_id TEXT NOT NULL, label_id TEXT NOT NULL, PRIMARY KEY (case_id, label_id)) WITHOUT ROWID;
CREATE INDEX resolved_findings_by_label ON resolved_findings (label_id);
INSERT INTO resolved_findings
SELECT cases.id, coalesce((
    SELECT id FROM labels WHERE labels.case_id = cases.id AND analyst = resolved_by AND verdict = 'malicious' AND NOT undone
    ORDER BY labels.time DESC LIMIT 1
), label_id) FROM incidents JOIN findings ON incident_id = incidents.id JOIN cases ON cases.id = findings.case_id
WHERE resolved_by != '' AND cases.status = 'confirmed' AND label_id IS NOT NULL;
-- Labels as a fleet's central Vedette has signed them.
CREATE TABLE label_copies (version INTEGER PRIMARY KEY, label_id TEXT NOT NULL, signed BLOB NOT NULL);
CREATE INDEX label_copies_by_label ON label_copies (label_id);

CREATE INDEX event_digests_by_input ON event_digests (input_id, host, last, first);
CREATE INDEX labels_by_time ON labels (time);
CREATE INDEX labels_unsent ON labels (time) WHERE NOT sent_to_fleet;
CREATE INDEX labels_malicious ON labels (scope, in_force, verdict) WHERE in_force AND verdict = 'malicious';

-- A scope now names each act. A label from the fleet has no case to take them from, so until the central Vedette sends
-- it again it covers only its own case.
UPDATE labels SET repeat_key = '', scope = json_remove(CAST(scope AS TEXT), '$.repeat_key') WHERE body IS NULL;

-- From format 2 to 3: processes share their settings, and a fleet member sends its sample's weights.
ALTER TABLE processes ADD COLUMN setting INTEGER NOT NULL DEFAULT 0;
CREATE TABLE process_settings (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, text TEXT NOT NULL, body BLOB NOT NULL
);
DROP INDEX processes_by_age;
CREATE INDEX processes_by_age ON processes (stored) WHERE NOT is_live;

ALTER TABLE sample ADD COLUMN unsent_weight REAL NOT NULL DEFAULT 0;
UPDATE sample SET unsent_weight = unsent;

ALTER TABLE rules ADD COLUMN off TEXT NOT NULL DEFAULT '';
ALTER TABLE suppressions ADD COLUMN rule TEXT NOT NULL DEFAULT '';
ALTER TABLE suppressions ADD COLUMN account TEXT NOT NULL DEFAULT '';
ALTER TABLE suppressions ADD COLUMN is_central INTEGER NOT NULL DEFAULT 0;
-- The matches of users' rules that can be listed: see agent/store/rule_matches.py.
CREATE TABLE rule_matches (
    case_id TEXT NOT NULL, rule_id TEXT NOT NULL, process_id TEXT NOT NULL, task TEXT NOT NULL, time REAL NOT NULL,
    evidence TEXT NOT NULL, is_cause INTEGER, PRIMARY KEY (case_id, rule_id)
) WITHOUT ROWID;
CREATE INDEX rule_matches_by_rule ON rule_matches (rule_id, time);
CREATE INDEX rule_matches_by_process ON rule_matches (process_id);
CREATE INDEX rule_matches_by_task ON rule_matches (task) WHERE task != '';
CREATE INDEX rule_matches_unweighed ON rule_matches (is_cause) WHERE is_cause IS NULL;

-- The last good version of each rule file: see KeptVersion.
CREATE TABLE rule_files (
    path BLOB NOT NULL, file BLOB NOT NULL, digest TEXT NOT NULL, members BLOB NOT NULL, missing_since REAL NOT NULL,
    content BLOB NOT NULL, PRIMARY KEY (path, file, digest)
);

-- What is usual at the site: see Habit. `days` holds the bits that the setting `history_calendar` gives them.
CREATE TABLE habits (
    host TEXT NOT NULL, account TEXT NOT NULL, program TEXT NOT NULL, parent TEXT NOT NULL, sign TEXT NOT NULL,
    actor TEXT NOT NULL, reporter TEXT NOT NULL, days BLOB NOT NULL, unsent INTEGER NOT NULL,
    PRIMARY KEY (host, account, program, parent, sign, actor, reporter)
) WITHOUT ROWID;
-- On a fleet's member, one row: see SiteHistory.
CREATE TABLE site_history (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
-- The marks of the habits of each case that a label has called an attack. They outlast the case.
CREATE TABLE attack_habits (
    case_id TEXT NOT NULL, label_id TEXT NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (case_id, label_id, mark)
) WITHOUT ROWID;

-- Sandbox reports. The cases of each one's tree say where it was read.
ALTER TABLE reports RENAME TO reports_2;
DROP INDEX reports_by_age;
DROP INDEX reports_by_sample;
CREATE TABLE reports (
    number INTEGER PRIMARY KEY, task TEXT NOT NULL UNIQUE, sandbox TEXT NOT NULL, name TEXT NOT NULL,
    sha256 TEXT NOT NULL, link TEXT NOT NULL, time REAL NOT NULL, stored REAL NOT NULL, verdict TEXT NOT NULL,
    score REAL NOT NULL, agent TEXT NOT NULL, label TEXT, source TEXT NOT NULL, sequence INTEGER NOT NULL
);
CREATE INDEX reports_by_age ON reports (stored, verdict, label, time);
CREATE INDEX reports_by_time ON reports (time);
CREATE INDEX reports_by_sample ON reports (sha256);
CREATE TABLE report_bodies (
    task TEXT PRIMARY KEY REFERENCES reports (task) ON DELETE CASCADE,
    grounds BLOB NOT NULL, overview BLOB NOT NULL, tree BLOB NOT NULL
);
CREATE VIRTUAL TABLE report_text USING fts5 (text, tokenize = 'trigram case_sensitive 1', columnsize = 0);
CREATE TRIGGER report_goes AFTER DELETE ON reports BEGIN DELETE FROM report_text WHERE rowid = old.number; END;
CREATE VIRTUAL TABLE report_terms USING fts5 (terms, traits, tokenize = ascii, detail = none, columnsize = 0);
CREATE VIRTUAL TABLE report_terms_held USING fts5vocab (report_terms, row);
CREATE TRIGGER report_terms_go AFTER DELETE ON reports BEGIN DELETE FROM report_terms WHERE rowid = old.number; END;
CREATE TABLE allowed (entry TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO reports
SELECT NULL, task, sandbox, name, sha256, link, time, stored, verdict, score, agent, label,
    coalesce(json_extract(CAST(tree AS TEXT), '$[0].snapshot.origin[0]'), ''), 0 FROM reports_2 ORDER BY stored;
INSERT INTO report_bodies SELECT task, grounds, overview, tree FROM reports_2;
DROP TABLE reports_2;

-- A model's forecast, and each label's outcome under each version. Those kept so far are the last fine-tuned one's.
ALTER TABLE models ADD COLUMN forecast BLOB NOT NULL DEFAULT 'null';
ALTER TABLE label_outcomes RENAME TO last_outcomes;
CREATE TABLE label_outcomes (
    version TEXT NOT NULL, label_id TEXT NOT NULL, case_id TEXT NOT NULL, fate TEXT NOT NULL, why TEXT NOT NULL,
    was TEXT NOT NULL, now TEXT NOT NULL, moved INTEGER NOT NULL, PRIMARY KEY (version, label_id)
) WITHOUT ROWID;
INSERT OR IGNORE INTO label_outcomes
SELECT CASE fate WHEN 'held_back' THEN '' ELSE (
    SELECT version FROM models WHERE slot = labels.slot AND source = 'finetune' AND decision = 'promoted'
        AND reason NOT LIKE 'brought back by %' ORDER BY models.id DESC LIMIT 1
) END, label_id, labels.case_id, fate, why, '', '', 0 FROM last_outcomes JOIN labels ON labels.id = label_id;
DROP TABLE last_outcomes;

-- Messages can be set aside: see OutboxMessage.
ALTER TABLE outbox ADD COLUMN tries INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN fault TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN why TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN due REAL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN reached TEXT NOT NULL DEFAULT '';
UPDATE outbox SET subject = topic WHERE retain AND subject = '';
DROP INDEX outbox_by_turn;
CREATE INDEX outbox_by_turn ON outbox (target, fault, turn);
CREATE INDEX outbox_set_aside ON outbox (target, fault, topic, due) WHERE fault > '';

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
CREATE TABLE correlation_groups (key TEXT PRIMARY KEY, stored REAL NOT NULL, matches BLOB NOT NULL);
