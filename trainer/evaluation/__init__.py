"""Measuring models: baselines, cross-validation and learning curves."""
