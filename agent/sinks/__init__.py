"""Where findings go: OCSF, and the findings file."""
