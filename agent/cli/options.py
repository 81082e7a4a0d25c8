"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.presentation import printable
from feature_spec.errors import InputError
from feature_spec.formats import FORMATS

if TYPE_CHECKING:
    from agent.detection.case import Verdict
    from agent.store.database import Database
    from agent.store.filters import Filter


@contextmanager
def as_wrong_call() -> Iterator[None]:
    """A value that the block refuses is a mistake in the command line."""
    try:
        yield
    except (InputError, ValueError) as error:
        raise typer.BadParameter(str(error)) from error


def _broker_url(url: str | None) -> str | None:
    from agent.config import parse_broker_url

    with as_wrong_call():
        return url and parse_broker_url(url) and url


def _format_name(name: str | None) -> str | None:
    if name is not None and name.lower() not in FORMATS:
        raise typer.BadParameter(f"the formats are {', '.join(FORMATS)}; JSON covers Sysmon, CDM and sandbox reports")
    return name and name.lower()


def _report_file(path: Path | None) -> Path | None:
    if path:
        from agent.report.files import require_writable

        with as_wrong_call():
            require_writable(path)
    return path


def broker_option(name: str, purpose: str) -> typer.models.OptionInfo:
    """An option that takes a broker's URL."""
    return typer.Option(name, metavar="mqtt://HOST:PORT", callback=_broker_url, help=purpose)


State = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The state folder.", show_default="see docs/configuration.md")
]
ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A YAML config file.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")]
Stix = Annotated[bool, typer.Option("--stix", help="Print a STIX 2.1 bundle.")]
CsvByDefault = Annotated[bool, typer.Option("--csv", help="Print CSV, as is the default.")]
VerdictText = Annotated[str, typer.Argument(metavar="malicious|benign")]
ReportFile = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE", callback=_report_file, help="Write a report: FILE.html or FILE.md."),
]
Host = Annotated[
    str, typer.Option(metavar="NAME", help="Only this host, or else those with it in their name; * and ? are wild.")
]
Since = Annotated[str, typer.Option(metavar="TIME", help="From 24h or 7d ago, or from a date or time (UTC).")]
Until = Annotated[str, typer.Option(metavar="TIME", help="Up to such a time, or through that date.")]
LowestSeverity = Annotated[str, typer.Option(metavar="low|medium|high|critical", help="This severity and above.")]
Technique = Annotated[str, typer.Option(metavar="ID", help="An ATT&CK technique, with its sub-techniques.")]
Search = Annotated[
    str, typer.Option(metavar="WORDS", help="Only what shows all these words, in its row or on its page.")
]
Analyst = Annotated[str | None, typer.Option(metavar="NAME", help="Who answers.", show_default="your user name")]
Jobs = Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Use this many local cores.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use the Dask cluster at this address.")]
Recordings = Annotated[
    list[Path], typer.Argument(help="Files, archives or folders; - is standard input.", readable=False)
]
Format = Annotated[
    str | None, typer.Option("--format", callback=_format_name, metavar="|".join(FORMATS), help="Skip recognition.")
]
RulePaths = Annotated[
    list[Path] | None,
    typer.Option(
        "--rules", metavar="PATH", readable=False, help="Sigma rules, indicator files or lists; may be given again."
    ),
]
AllowLists = Annotated[
    list[Path] | None,
    typer.Option("--allow-list", metavar="FILE", readable=False, help="What never to block; may be given again."),
]


def state_folder(state: Path | None) -> Path:
    """The folder that was given, or the default."""
    from agent.config import default_state_folder

    return state or default_state_folder()


def open_state(state: Path | None, create: bool = False) -> "Database":
    """The state that a command works on."""
    import agent.state

    return agent.state.open_for_analyst(state_folder(state), create)


def filter_option(closed_too: bool, *given: str) -> "Filter":
    """From --all, and from --host, --since, --until, --severity, --technique and --search in this order."""
    from agent.triage.cases.listing import parse_filter

    with as_wrong_call():
        wanted = parse_filter(*map(printable, given))
    wanted.statuses = () if closed_too else wanted.statuses
    return wanted


def verdict_option(text: str) -> "Verdict":
    """A verdict, or a wrong call."""
    from agent.triage.labels.answers import parse_verdict

    with as_wrong_call():
        return parse_verdict(text)


def not_both(**options: object) -> None:
    """Refuse two options together."""
    if all(options.values()):
        raise typer.BadParameter(f"give --{' or --'.join(options)}, not both")
