"""The `vedette-train` command."""

import sys
from importlib.util import find_spec

from agent.cli.running import new_app, run_app, tell
from trainer.cli import evaluating, fitting, loop, scoring, study

app = new_app("Trains, evaluates and fine-tunes Vedette's models.")
_ON_DATA = (scoring.features, fitting.fit, scoring.predict, evaluating.evaluate, study.sweep, loop.simulate)
for command in (*_ON_DATA, loop.finetune, loop.drift):
    app.command()(command)


def main() -> None:
    """The entry point."""
    if sys.argv[1:] and "--help" not in sys.argv and not all(map(find_spec, ("torch", "sklearn", "river"))):
        tell("error: training needs the `train` extra. Install Vedette with it, as docs/install.md says.")
        sys.exit(1)
    run_app(app)
