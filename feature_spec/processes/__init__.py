"""Which process an event belongs to, and what a process keeps. `feature_spec.table` is the way in."""
