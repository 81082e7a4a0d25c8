"""From snapshots to verdicts: models, their judgement and its explanation."""
