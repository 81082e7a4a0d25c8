"""Bytes to batches of events: the decoder, containers, checkpoints and time order."""
