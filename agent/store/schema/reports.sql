-- Sandbox reports: see ReportRecord. `number` rises with each new one.
CREATE TABLE reports (
    number INTEGER PRIMARY KEY, task TEXT NOT NULL UNIQUE, sandbox TEXT NOT NULL, name TEXT NOT NULL,
    sha256 TEXT NOT NULL, link TEXT NOT NULL, time REAL NOT NULL, stored REAL NOT NULL, verdict TEXT NOT NULL,
    score REAL NOT NULL, agent TEXT NOT NULL, label TEXT, source TEXT NOT NULL, sequence INTEGER NOT NULL
);
CREATE INDEX reports_by_age ON reports (stored, verdict, label, time);
CREATE INDEX reports_by_time ON reports (time);
CREATE INDEX reports_by_sample ON reports (sha256);
-- Apart from the rest, so that a scan reads narrow rows.
CREATE TABLE report_bodies (
    task TEXT PRIMARY KEY REFERENCES reports (task) ON DELETE CASCADE,
    grounds BLOB NOT NULL, overview BLOB NOT NULL, tree BLOB NOT NULL
);
-- What a search looks for its words in, as `finding_text` is.
CREATE VIRTUAL TABLE report_text USING fts5 (text, tokenize = 'trigram case_sensitive 1', columnsize = 0);
CREATE TRIGGER report_goes AFTER DELETE ON reports BEGIN DELETE FROM report_text WHERE rowid = old.number; END;
-- See report_index.py.
CREATE VIRTUAL TABLE report_terms USING fts5 (terms, traits, tokenize = ascii, detail = none, columnsize = 0);
CREATE VIRTUAL TABLE report_terms_held USING fts5vocab (report_terms, row);
CREATE TRIGGER report_terms_go AFTER DELETE ON reports BEGIN DELETE FROM report_terms WHERE rowid = old.number; END;
-- The site's allow-list.
CREATE TABLE allowed (entry TEXT PRIMARY KEY) WITHOUT ROWID;
