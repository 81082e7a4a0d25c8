"""What is handed on to other tools: a timeline, and incidents' observables and techniques."""
