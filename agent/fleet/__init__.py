"""Many agents and one central Vedette, through the broker."""
