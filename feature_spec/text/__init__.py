"""Text from telemetry and users: masking, paths, words, and reading their files."""
