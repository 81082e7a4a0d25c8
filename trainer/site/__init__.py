"""Builds a site's model from a base model, the labels in force and the site's sample. It needs no torch."""
