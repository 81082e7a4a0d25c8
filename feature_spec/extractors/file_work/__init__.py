"""What a process does to files, in bounded memory. specs/ransomware.yaml describes the measures."""
