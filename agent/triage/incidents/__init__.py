"""Which findings make one incident, and how severe it is."""
