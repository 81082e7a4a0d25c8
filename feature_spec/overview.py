"""What a sandbox report tells beside its events. None of it is a feature, and all of its text is masked."""

from typing import Literal

import msgspec

MAX_TREE_PROCESSES = 500
MAX_OBSERVABLES_OF_A_KIND = 100
MAX_ERRORS = 5

# Why a process counts as the sample's, or that it does not.
Role = Literal["launcher", "sample", "child", "injected", "started_for", "background"]
GapKind = Literal[
    "unfinished", "not_started", "cut", "failed", "no_calls", "not_understood", "not_run", "crashed", "asleep"
]
ObservableKind = Literal[
    "file", "domain", "address", "url", "mutex", "persistence", "registry_key", "ransom_note", "extension"
]

GAPS: dict[GapKind, str] = {
    "unfinished": "the sandbox has given no verdict yet, so more of the report may be to come",
    "not_started": "the report shows no process of the sample",
    "cut": "the report is past the size limit, and only its first part was judged",
    "failed": "the sandbox says that the run failed",
    "no_calls": "the sample started, but the sandbox recorded nothing of what it did",
    "not_understood": "the sample's calls are not ones that Vedette understands",
    "not_run": "the sample is a library that Windows could not load, or that lacks the function it was started by",
    "crashed": "the sample crashed before it could show what it does",
    "asleep": "the sample did nothing but go to sleep for longer than the run",
}


class SecondOpinion(msgspec.Struct, frozen=True, omit_defaults=True):
    """The sandbox's own verdict, with its score on its own scale."""

    verdict: Literal["malicious", "suspicious", "clean"]
    score: float | None
    families: tuple[str, ...]
    # The titles of its signatures that name a family or an antivirus result.
    detections: tuple[str, ...] = ()

    @property
    def in_words(self) -> str:
        """The verdict with what there is of its score and families."""
        details = ([] if self.score is None else [f"score {self.score:g}"]) + list(self.families)
        return f"{self.verdict} ({', '.join(details)})" if details else self.verdict


class Configuration(msgspec.Struct, frozen=True):
    """The settings that the sandbox has extracted from a piece of malware."""

    family: str
    # Each is a URL, or a host with any port.
    servers: tuple[str, ...] = ()


class TreeProcess(msgspec.Struct, frozen=True):
    """One process. In the list, each comes below the one that started it or, failing that, injected it."""

    uid: str
    pid: int | None
    parent_pid: int | None
    depth: int
    role: Role
    image: str
    command_line: str


class Observable(msgspec.Struct, frozen=True):
    """One thing to block or hunt for."""

    kind: ObservableKind
    value: str
    # An address's ports, or what a persistence entry runs.
    detail: str = ""
    # The program that showed it. It is empty for what only the guest's traffic shows.
    process: str = ""
    sha256: str = ""
    sha1: str = ""
    md5: str = ""
    # The names that gave an address when they were looked up.
    domains: tuple[str, ...] = ()


class Overview(msgspec.Struct, omit_defaults=True):
    """One run, for the operator."""

    # The sandbox's own id of the task, and the machine that ran it.
    sandbox_task: str = ""
    machine: str = ""
    # Why a lack of signs in this report would prove nothing.
    gap: GapKind | None = None
    errors: list[str] = []
    opinion: SecondOpinion | None = None
    processes: list[TreeProcess] = []
    observables: list[Observable] = []
    # How many of each were past their limit.
    processes_left_out: int = 0
    observables_left_out: int = 0
    # The sample's other hashes.
    sha1: str = ""
    md5: str = ""
    configurations: list[Configuration] = []
    # Whether the sandbox logs calls, and this report of the run has none.
    lacks_calls: bool = False

    @property
    def fullness(self) -> int:
        """Of two reports of one run, the fuller counts. An early one, or CAPE's lite.json, tells less."""
        return 0 if self.gap == "unfinished" else 1 if self.lacks_calls else 2

    @property
    def is_whole(self) -> bool:
        """Whether no report of the run can be fuller."""
        return self.fullness == 2

    @property
    def is_called_malicious(self) -> bool:
        """Whether the sandbox itself says so, or has found the configuration of malware."""
        return bool(self.configurations) or (self.opinion is not None and self.opinion.verdict == "malicious")
