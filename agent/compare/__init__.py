"""`vedette compare`: two replays of the same inputs, and what differs between them."""
