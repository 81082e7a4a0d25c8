"""An incident told in full: as a page to hand on, as Markdown, and in the console."""
