"""Users' rules once they are compiled, and the matcher that runs them. `agent.rules` reads them from files."""
