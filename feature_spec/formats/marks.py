"""What a reader may put in an event's text for the process table to act on."""

# The `detail` of an event of kind "other" whose `target` is the PID of a copy that the process made of itself.
FORKED = "forked"
# The end of a command line that is known only in part.
CUT = "…"
