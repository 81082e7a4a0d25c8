"""What real intruders ran, beside harmless commands. Parts: commands, server.

The protocol was fixed before any result. The shipped models judge, with no history, no answers and no rules.

- `commands` takes each distinct command alone, on a host of its own, through `trainer.datasets.sessions`: once from a
  scheduled script, and once as a person types it. Both classes get that same wrapping, and the same seed.
- The attacks are ATT&CK's quotations from reports on real groups. One is beyond discovery if any of its techniques is
  outside that tactic. They were unread until the first result. A few indicators were then added for
  what it missed.
- The harmless commands are those of tldr and NL2Bash that no model was trained on, and the paragraphs of this
  machine's Debian package scripts. All of those were in view while the indicators were graded.
- `server` replays that recording whole, and counts its processes by their labels, which are model-labelled. It too was
  unread until the first result.
- A process counts once, at the highest level that it reaches. An audit is drawn by lot, and is no question. A sign is
  one of the bundled indicators, weak or worse.
- The baselines alert on any strong sign, whoever shows it, or on any of SigmaHQ's high and critical rules.
"""

from benchmarks.common import DATA, print_table, run_parts  # isort: skip

import json
import lzma
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from agent.detection.case import Case
from agent.detection.pipeline import Pipeline
from agent.models.files import shipped_models
from feature_spec.event import Event
from feature_spec.processes.actors import Actor
from feature_spec.reading.batch import Batch
from feature_spec.rules.rule_set import RuleSet
from feature_spec.spec import load_spec
from trainer.datasets.commands import Command, documented, is_trained_on, one_liners, published
from trainer.datasets.corpus import public_rules
from trainer.datasets.sessions import session
from trainer.recordings.reading import events_in

COLUMNS = ("All", "Alert", "Only a question", "Any sign", "Rule: any strong sign", "Rule: SigmaHQ's from high up")
ALL, ALERT, QUESTION, ANY_SIGN, STRONG_SIGN, SIGMA = COLUMNS
# Spelt out, so that the split does not move with the techniques that `specs/attack.yaml` lists.
DISCOVERY = re.compile(
    "T1(007|010|012|016|018|033|040|046|049|057|069|082|083|087|120|124|135|201|217|482|497|518|526|538|580|613|614|615"
    "|619|622|652|654|673|680)"
)
PACKAGE_SCRIPTS = Path("/var/lib/dpkg/info")
_BEGAN = 1_750_000_000.0

# Each text, with the system that it is for.
Commands = list[tuple[str, str]]


def _cases(events: list[Event], rules: RuleSet | None) -> list[Case]:
    pipeline = Pipeline(shipped_models(), rules=rules)
    pipeline.judge.wanted = lambda snapshot, detector: True
    return [case for case in pipeline.run(Batch(events)).cases if isinstance(case, Case)]


def outcomes(events: list[Event]) -> dict[str, set[str]]:
    """The columns that each process counts in, by the sensor's id for it."""
    spec, found = load_spec("intrusion"), defaultdict(set)
    for case in _cases(events, None):
        features = spec.features(case.snapshot.facts).keys()
        holds = {
            ALERT: case.level == "alert",
            QUESTION: case.level == "unsure" and case.why != "audit",
            ANY_SIGN: features & {"weak_signs", "medium_signs", "strong_signs"},
            STRONG_SIGN: "strong_signs" in features,
        }
        found[case.snapshot.who.uid].update(column for column in holds if holds[column])
    for case in _cases(events, public_rules(DATA)):
        if spec.features(case.snapshot.facts).keys() & {"high_rules", "critical_rules"}:
            found[case.snapshot.who.uid].add(SIGMA)
    return {uid: columns - {QUESTION} if ALERT in columns else columns for uid, columns in found.items()}


def cells(uids: Iterable[str], found: dict[str, set[str]]) -> list[str]:
    """How many of these processes count in each column."""
    counts = Counter(column for uid in uids for column in (ALL, *found.get(uid, ())))
    shares = (f"{counts[column]:,} ({counts[column] / max(counts[ALL], 1):.1%})" for column in COLUMNS[1:])
    return [f"{counts[ALL]:,}", *shares]


def each_alone(texts: Commands, actor: Actor) -> list[str]:
    """The cells for some commands."""
    events, uids = [], []
    for number, (text, system) in enumerate(dict.fromkeys(texts)):
        starter, start = session([Command(text, "", False)], system, actor, number, _BEGAN, random.Random(text))
        events += [replace(event, host=f"host-{number}") for event in (starter, start)]
        uids.append(start.uid)
    return cells(uids, outcomes(events))


def quoted(only_beyond_discovery: bool) -> Commands:
    """ATT&CK's quotations."""
    return [
        (row["command"], "windows" if row["platform"] == "windows" else "linux")
        for row in published("procedures")
        if not (only_beyond_discovery and all(map(DISCOVERY.match, row["techniques"])))
    ]


def script_pieces() -> Commands:
    """The paragraphs of the scripts that install and remove packages, without their comments."""
    paths = sorted(path for ending in ("inst", "rm") for path in PACKAGE_SCRIPTS.glob(f"*.p*{ending}"))
    texts = (re.sub(r"(?m)^\s*#.*\n", "", path.read_text(errors="replace")) for path in paths)
    return [(piece.strip(), "linux") for text in texts for piece in text.split("\n\n") if len(piece.split()) > 2]


def _left_out(published_commands: list[Command], system: str) -> Commands:
    return [(one.text, system) for one in published_commands if not is_trained_on(one)]


def commands(scratch: Path) -> None:
    """Each command alone."""
    sets = {
        "ATT&CK's quotations, beyond discovery": quoted(only_beyond_discovery=True),
        "ATT&CK's quotations, all": quoted(only_beyond_discovery=False),
        "Harmless: tldr for Windows": _left_out(documented("windows"), "windows"),
        "Harmless: tldr for Linux, and NL2Bash": _left_out(documented("linux") + one_liners(), "linux"),
        "Harmless: pieces of package scripts": script_pieces(),
    }
    actors: dict[str, Actor] = {"From a scheduled script": "unknown", "Typed by a person": "person"}
    for title, actor in actors.items():
        print_table((title, *COLUMNS), ((name, *each_alone(texts, actor)) for name, texts in sets.items()))


def server(scratch: Path) -> None:
    """The recording of a Windows server."""
    labels = json.loads(lzma.decompress((DATA / "server/labels.json.xz").read_bytes()))
    found = outcomes(events_in(DATA / "server/events.jsonl.xz"))
    rows = ((name, *cells((uid for uid in labels if labels[uid] == name), found)) for name in ("attack", "benign"))
    print_table(("The server's processes", *COLUMNS), rows)


if __name__ == "__main__":
    run_parts(commands, server)
