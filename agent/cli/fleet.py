"""`vedette fleet`."""

from pathlib import Path

from agent.cli.running import new_app, tell

app = new_app("Set up a fleet.")


@app.command()
def keygen(file: Path) -> None:
    """Write the central Vedette's signing key to FILE, and print the public key for the members' config."""
    from agent.fleet.signing import generate_key

    print(generate_key(file))
    tell(f"Keep {file} on the central host. Put the line above in each member's `fleet.trusted_keys`.")
