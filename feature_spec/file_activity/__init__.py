"""What a process does to files, in bounded memory. The measures are described in specs/ransomware.yaml."""

# The detail of a `file_create` that replaced the content of an older file.
OVERWRITTEN = "overwritten"
