"""Fitting an ensemble, and making a fitted one better."""
