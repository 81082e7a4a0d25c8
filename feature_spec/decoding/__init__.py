"""Bytes to batches of events, whatever their format. `decoder.Decoder` is the way in."""
