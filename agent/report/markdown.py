"""A report as Markdown, for a ticket. Text from telemetry is all in code spans, where it mentions and links nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence

from agent.detection.evidence import host_name
from agent.presentation import counted, printable, timestamp
from agent.report.advice import Advice, advice_on
from agent.report.campaign import Campaign
from agent.report.leads import Lead
from agent.report.overview import Overview
from agent.report.story import Story
from agent.report.templating import lines_of
from agent.report.tree_picture import as_text
from agent.triage.samples.summaries import ReportSummary
from feature_spec.knowledge.attack import technique_link


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: object) -> str:
    shown = printable(text).strip()
    padding = " " if "`" in shown else ""
    return f"{_fence(shown, 1)}{padding}{shown}{padding}{_fence(shown, 1)}" if shown else ""


def _block(lines: Iterable[str]) -> str:
    text = "\n".join(map(printable, lines))
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    # A bar ends a cell even inside a code span, and a backslash before it would undo an escape.
    cells = [[cell.replace("|", "\u2223") for cell in row] for row in (columns, ["---"] * len(columns), *rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def markdown_of(overview: Overview, stories: list[Story], campaigns: list[Campaign]) -> str:
    """One incident stands alone. Several, or a replay's, get a summary before them."""
    is_alone = len(stories) == 1 and overview.coverage is None
    parts = [] if is_alone else list(_summary(overview, stories))
    pictures = [part for one in campaigns for part in (f"## {one.title}", _block(one.lines))]
    told = [part for story in stories for part in _story(story, "#" if is_alone else "##")]
    parts += told + pictures if is_alone else pictures + told
    if overview.leads.in_words:
        parts += filter(None, ("## Leads", overview.leads.in_words, "\n".join(_leads(overview.leads.best))))
    if overview.unread.reasons:
        reasons = (f"- {_code(name)}: {_code(why)}" for name, why in overview.unread.reasons.items())
        parts += ["## What could not be read", overview.unread.in_words, "\n".join(reasons)]
    return "\n\n".join(parts) + "\n"


def _summary(overview: Overview, stories: list[Story]) -> Iterator[str]:
    yield from (f"# {overview.title}", overview.headline)
    if overview.unread.reasons:
        yield f"{overview.unread.in_words} The list is at the end."
    if advice := advice_on(overview.attacks, stories):
        yield "\n".join(map(_advice, advice))
    if overview.incidents:
        severities = {one.id: one.severity for one in overview.attacks}
        rows = (
            (severities.get(one.id, ""), one.status, _code(one.hosts_in_words), _code(one.title), _code(one.id[:8]))
            for one in overview.in_order
        )
        yield _table(("Severity", "Status", overview.place, "Incident", "Id"), rows)
    if len(stories) < len(overview.incidents):
        yield f"The first {len(stories):,} are told in full below."
    if overview.verdicts:
        samples = ((one.verdict, _code(one.name or one.task), _code(one.first_reason)) for one in overview.verdicts)
        yield _table(("Verdict", "Sample", "Why"), samples)
    if coverage := overview.coverage:
        yield f"It read {counted(coverage.events, 'event')} from {counted(coverage.files, 'file')}."


def _advice(one: Advice) -> str:
    where = ", ".join(map(_code, list(one.places)[:3])) + (
        f" and {len(one.places) - 3:,} more" if len(one.places) > 3 else ""
    )
    names = f": {', '.join(map(_code, one.names))}" if one.names else ""
    more = f" and {one.names_left_out:,} more" if one.names_left_out else ""
    return f"- {one.what[0].upper()}{one.what[1:]} ({where}). {one.todo[0].upper()}{one.todo[1:]}{names}{more}."


def _leads(leads: list[Lead]) -> Iterator[str]:
    for lead in leads:
        snapshot = lead.case.snapshot
        yield f"- {timestamp(snapshot.time)} {_code(host_name(snapshot))} {_code(lead.says)}"
        lines = (
            lead.how_often,
            *(f"command {_code(command)}" for command in lead.commands),
            lead.commands_left_out and f"and {counted(lead.commands_left_out, 'other command')}",
            _code(" · ".join(lead.details)),
            lead.near and f"near incident {_code(lead.near.id[:8])}",
        )
        yield from (f"  - {line}" for line in lines if line)


def _story(story: Story, level: str) -> Iterator[str]:
    incident = story.incident
    kind = incident.severity if story.is_attack else incident.status
    subject = "Sandbox run of the sample" if incident.task else f"{kind.capitalize()} incident on"
    yield f"{level} {subject} {_code(incident.hosts_in_words)}"
    facts = {
        "What": _code(incident.title),
        **({"Verdict": story.verdict_in_words} if story.sample else {"Severity": story.severity_in_words}),
        **{name: _code(text) for name, text in story.sample_facts.items()},
        "Status": f"{incident.status}, with {incident.size_in_words}",
        "When (UTC)": f"{timestamp(incident.first_time)} to {timestamp(incident.last_time)}",
        "Accounts": ", ".join(map(_code, story.users)),
        "Tactics": incident.tactics_in_words,
        "Campaign": _code(incident.campaign_in_words),
        "Id": _code(incident.id),
        **{
            f"Linked to {link.id[:8]}": f"{_code(link.host)}, by {_code(', '.join(link.shares))}"
            for link in story.run_links
        },
        "More links": "left out; search for what these share" if incident.has_more_links else "",
    }
    yield "\n".join(f"- **{name}:** {text}".rstrip() for name, text in facts.items() if text)
    if story.answers:
        yield f"{level}# Answers"
        yield "\n".join(_answers(story))
    yield f"{level}# Process tree"
    yield _block(as_text(story.steps))
    yield f"{level}# Timeline"
    yield "\n".join(_timeline(story))
    if story.attack_map:
        yield f"{level}# ATT&CK {incident.attack_version}"
        yield "\n".join(
            f"- **{tactic}:** " + ", ".join(f"[{one.id}]({technique_link(one.id)}) {one.name}".strip() for one in used)
            for tactic, used in story.attack_map.items()
        )
    if story.scripts:
        yield f"{level}# Decoded commands"
    for step in story.scripts:
        yield from (f"{_code(step.program)} at {timestamp(step.row.first_time)}:", _block(lines_of(step.script)))
    if story.traces:
        yield f"{level}# Observables"
        lines = [
            f"- {trace.kind.replace('_', ' ')} {_code(trace.value)} {_code(trace.detail)}".rstrip()
            + f", from {_code(by)}"
            for trace, by in story.traces
        ]
        yield "\n".join(lines)
        yield from story.gaps_in_traces
    if story.sample:
        yield from _left_by(story.sample, level)


def _left_by(sample: ReportSummary, level: str) -> Iterator[str]:
    if sample.observables:
        yield f"{level}# {sample.observables_title}"
        yield "\n".join(
            " ".join(filter(None, ("-", one.kind.replace("_", " "), *map(_code, (one.value, one.detail, one.sha256)))))
            for one in sample.observables
        ) + (f"\n- and {sample.observables_left_out:,} more" if sample.observables_left_out else "")
    if sample.withheld:
        yield f"{level}# Not safe to block"
        yield "\n".join(f"- {_code(one.value)}: {_code(one.why_in_words)}" for one in sample.withheld)


def _answers(story: Story) -> Iterator[str]:
    for answer in story.answers:
        label, standing = answer.label, "" if answer.standing == "in force" else f" ({answer.standing})"
        given = f"{_code(label.analyst)} answered {label.verdict}{standing} on {_code(answer.given_on)}"
        yield f"- {timestamp(label.time)} {given}"
        if answer.note:
            yield f"  - note {_code(answer.note)}"


def _timeline(story: Story) -> Iterator[str]:
    for step in story.steps:
        snapshot, said = step.case.snapshot, "; ".join(step.reasons)
        yield f"- {timestamp(step.row.first_time)} ({step.standing}) {_code(f'{step.program} {said}')}"
        if step.how_often:
            yield f"  - {_code(step.how_often) if step.where else step.how_often}"
        yield from (f"  - also {_code(reason)}" for reason in step.further)
        details = {"command": snapshot.who.command_line, "joined because it": step.row.tied_by}
        details |= {"logon": snapshot.logon.text if snapshot.logon else "", "from": str(snapshot.origin or "")}
        yield from (f"  - {name} {_code(text)}" for name, text in details.items() if text and str(text))
    if story.left_out:
        yield f"- and {counted(story.left_out, 'more finding')}"
