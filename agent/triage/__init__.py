"""What a case means: which label covers it, what hides it, who is told, and what is asked. No SQL."""
