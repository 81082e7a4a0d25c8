"""Models as files and as versions in a state, with the shipped ones and the gate."""
