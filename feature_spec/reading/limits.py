"""The limits on input. docs/limits.md explains them."""

MAX_LINE_BYTES = 4 << 20
MAX_DOCUMENT_BYTES = 512 << 20
# What the parts of one report that give events may take in memory: about a million events.
MAX_REPORT_MEMORY = 512 << 20
MAX_EXPANDED_BYTES = 64 << 30
# Real logs shrink by 200 times at most. The ratio applies only past the grace size.
MAX_EXPANSION_RATIO = 1000
EXPANSION_GRACE_BYTES = 64 << 20
MAX_CONTAINER_NESTING = 4
MAX_ARCHIVE_MEMBERS = 100_000
MAX_DAMAGED_RECORDS_IN_DOCUMENT = 100
MAX_NAMED_REJECTIONS = 20

MAX_COMMAND_CHARACTERS = 32_768
MAX_FIELD_CHARACTERS = 1024
MAX_HOST_CHARACTERS = 255

LINE_TOO_LONG = f"a record is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
TOO_DEEP = "JSON is nested deeper than the limit of about 1,000 levels"
