"""Labelled data: tables, recordings and the declared synthetic sequences."""
