"""What analysts do: answers, suppressions and label files."""
