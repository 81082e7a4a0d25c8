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
