"""The daemon and the `vedette` command. Models run here in NumPy; nothing imports torch."""

VERSION = "0.2.0"
