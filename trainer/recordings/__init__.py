"""What was recorded: our own workloads and Linux guests, the labels of the public recordings, and reading them."""
