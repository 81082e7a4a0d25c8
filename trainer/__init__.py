"""Training, evaluation and fine-tuning: the `vedette-train` command."""
