"""How one case stands: its repeats, what hides it, and its place in the queue."""
