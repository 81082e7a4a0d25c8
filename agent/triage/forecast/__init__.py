"""What the analyst would have met under another model. The gate judges that: see `agent.models.gate.workload`."""
