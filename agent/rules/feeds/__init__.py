"""Lists and threat feeds, each format read by its structure."""
