"""DARPA's provenance records."""
