"""Signs from the bundled indicators, and the chains that they make."""
