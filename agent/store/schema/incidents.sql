-- Findings as they are listed, searched and joined into incidents: see FindingRow and IncidentRecord.
CREATE TABLE findings (
    number INTEGER PRIMARY KEY,
    case_id TEXT NOT NULL UNIQUE REFERENCES cases ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    incident_id TEXT NOT NULL, place INTEGER NOT NULL, host_name TEXT NOT NULL, person TEXT NOT NULL,
    detector TEXT NOT NULL, status TEXT NOT NULL, severity INTEGER NOT NULL, first_time REAL NOT NULL,
    time REAL NOT NULL, title TEXT NOT NULL, title_rank INTEGER NOT NULL, tactics TEXT NOT NULL, steps TEXT NOT NULL,
    techniques TEXT NOT NULL, tied_to TEXT NOT NULL, tied_by TEXT NOT NULL, is_caused INTEGER NOT NULL,
    points TEXT NOT NULL, repeat_id TEXT NOT NULL, job_id TEXT NOT NULL, recurs INTEGER NOT NULL,
    starter_id TEXT NOT NULL, history TEXT NOT NULL, is_only_rare INTEGER NOT NULL, may_roll_out INTEGER NOT NULL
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
    says TEXT NOT NULL, is_loose INTEGER NOT NULL, PRIMARY KEY (key, role, time, finding, detail)
) WITHOUT ROWID;
CREATE INDEX ties_by_finding ON ties (finding);

CREATE TABLE incidents (
    id TEXT PRIMARY KEY, host TEXT NOT NULL, host_name TEXT NOT NULL, task TEXT NOT NULL, agent TEXT NOT NULL,
    status TEXT NOT NULL, severity INTEGER NOT NULL, title TEXT NOT NULL, first_time REAL NOT NULL,
    last_time REAL NOT NULL, size INTEGER NOT NULL, tactics TEXT NOT NULL, techniques TEXT NOT NULL,
    resolved_by TEXT NOT NULL, merged_into TEXT NOT NULL, stored REAL NOT NULL, revision INTEGER NOT NULL,
    announced TEXT NOT NULL, told INTEGER NOT NULL, told_of TEXT NOT NULL, latest_news TEXT NOT NULL,
    is_rollout INTEGER NOT NULL
);
CREATE INDEX incidents_worst_first ON incidents (severity, first_time, status, size, last_time, host_name);
CREATE INDEX incidents_by_time ON incidents (first_time, status, size);
CREATE INDEX incidents_by_status ON incidents (status, size);
CREATE INDEX incidents_by_task ON incidents (task) WHERE task != '';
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
