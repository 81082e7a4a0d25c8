"""Measuring models: SA-DRL's sweep with its statistics and report, simulations, cross-validation and baselines."""
