"""All the SQL, with typed records in and out. What the records mean is decided in `agent.triage`."""
