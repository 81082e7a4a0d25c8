"""What is usual at a site, learnt from its events alone. docs/history.md describes it."""
