"""auditd and its shippers, Tetragon, journald and syslog."""
