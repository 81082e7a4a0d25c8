-- The matches of users' rules that can be listed: see agent/store/rule_matches.py.
CREATE TABLE rule_matches (
    case_id TEXT NOT NULL, rule_id TEXT NOT NULL, process_id TEXT NOT NULL, task TEXT NOT NULL, time REAL NOT NULL,
    evidence TEXT NOT NULL, is_cause INTEGER, PRIMARY KEY (case_id, rule_id)
) WITHOUT ROWID;
CREATE INDEX rule_matches_by_rule ON rule_matches (rule_id, time);
CREATE INDEX rule_matches_by_process ON rule_matches (process_id);
CREATE INDEX rule_matches_by_task ON rule_matches (task) WHERE task != '';
CREATE INDEX rule_matches_unweighed ON rule_matches (is_cause) WHERE is_cause IS NULL;
