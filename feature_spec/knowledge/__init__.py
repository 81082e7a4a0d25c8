"""What comes with Vedette in `specs/`: ATT&CK, the indicators, and their matcher."""
