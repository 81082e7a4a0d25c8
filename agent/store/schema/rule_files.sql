-- The last good version of each rule file: see KeptVersion.
CREATE TABLE rule_files (
    path BLOB NOT NULL, file BLOB NOT NULL, digest TEXT NOT NULL, members BLOB NOT NULL, missing_since REAL NOT NULL,
    content BLOB NOT NULL, PRIMARY KEY (path, file, digest)
);
