"""SA-DRL's factorial study, its statistics, the choice of a model, and the report."""
