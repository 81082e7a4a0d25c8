"""`vedette history`."""

from agent.cli.history_forget import forget
from agent.cli.running import new_app

app = new_app("What is usual at this site.")
app.command()(forget)
