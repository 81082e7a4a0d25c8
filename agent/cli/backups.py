"""`vedette backup` and `vedette restore`."""

from pathlib import Path

from agent.cli.options import State, open_state, state_folder
from agent.cli.running import tell


def backup(file: Path, state: State = None) -> None:
    """Write the whole state, with its models, to one file. The agent may be running."""
    from agent.backup import back_up

    back_up(open_state(state), file)
    tell(f"Wrote {file}. It holds command lines and labels, so keep it private.")


def restore(file: Path, state: State = None) -> None:
    """Go back to a backup. A running agent goes on from it."""
    from agent import backup

    folder = state_folder(state)
    kept = backup.restore(file, folder)
    tell(f"Restored {file} into {folder}." + (f" The state before is kept as {kept}." if kept else ""))
