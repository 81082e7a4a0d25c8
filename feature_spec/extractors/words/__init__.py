"""A process's words, for a site's model."""
