"""How the signs of a process and its relatives add up, whichever extractor gave them."""
