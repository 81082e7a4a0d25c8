"""What all formats share: the contract of a reader, batches, checkpoints, containers, values and time order."""
