"""Measuring models: metrics, baselines, cross-validation and the factorial study."""
