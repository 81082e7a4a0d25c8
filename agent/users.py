"""Who is at the terminal."""

import getpass
import os


def current_user() -> str:
    """The login name, also under sudo."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
