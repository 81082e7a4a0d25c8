"""Where results go: OCSF, the findings file, and notices to people."""
