"""Takes out of a snapshot what a sandbox chose: the sample's name, its folder and its launch.

All of a sandbox's samples share those, so answers on a few would be learnt as true of all. They are worked out from the
snapshot alone, since a label keeps nothing else of its run.
"""

import re

from msgspec.structs import replace

from feature_spec.cache import cached
from feature_spec.event import Event, base_name, program_name
from feature_spec.knowledge.programs import is_a
from feature_spec.process import MAX_ANCESTORS, Identity, KeptEvent, Snapshot
from feature_spec.sandbox.commands import host_of, program_of
from feature_spec.sandbox.knowledge import file_key, host_tags, key_tags, path_tags
from feature_spec.sandbox.launch import is_guests_program, is_opened_from_archive, passes_launch_on, staged_file
from feature_spec.sandbox.run import GuestProcess
from feature_spec.text.paths import command_in_one_form, one_form
from feature_spec.text.words import SAMPLE, destination_words

# Where sandboxes put samples. A process that the sample did not start itself does not show which of them it was.
_USUAL_FOLDERS = (
    r"[a-z]:\\(?:users|documents and settings)\\[^\\\"]{1,64}\\"
    r"(?:(?:appdata\\local|local settings)\\temp|desktop|downloads)|(?<![\w.])/tmp"
)


def unstaged(snapshot: Snapshot) -> Snapshot:
    """The snapshot with `SAMPLE` for the sample's name, and for each process that is its launch or the guest's own."""
    if snapshot.sample is None:
        return snapshot
    submitted = snapshot.sample.name
    line = [*reversed(snapshot.ancestors), snapshot.who]
    # A report holds no start of the guest's own processes.
    first = next((place for place, who in enumerate(line) if who.started is not None), len(line) - 1)
    launches, staged = _launches(line, first, submitted)
    scrubber = _scrubber(submitted, tuple(staged))
    *above, who = (
        _as_launch(one) if place < first or place in launches else scrubber.identity(one)
        for place, one in enumerate(line)
    )
    return replace(
        snapshot,
        who=who,
        ancestors=tuple(reversed(above)) or (_as_launch(Identity("")),),
        timeline=tuple(scrubber.event(one) for one in snapshot.timeline if not _comes_with_launch(one, submitted)),
    )


def _launches(line: list[Identity], first: int, submitted: str) -> tuple[set[int], list[str]]:
    """The places of the processes whose whole command the sample did not choose, and the files that were staged."""
    processes = [
        GuestProcess(Event("process_start", 0, image=who.image, command_line=who.command_line)) for who in line
    ]
    top = processes[first]
    if is_a("resident", top.program) and is_guests_program(top):
        return {first}, []
    file = staged_file(top, submitted)
    if not file or not _may_be_launch(top, file, processes[first - 1].program if first else "", len(line), submitted):
        return set(), []
    launches, staged = {first}, [file]
    for place in range(first + 1, len(line)):
        parent, child = processes[place - 1], processes[place]
        if is_opened_from_archive(parent, child):
            staged.append(staged_file(child, ""))
        elif not (passes_launch_on(parent, child, staged[-1]) or _is_part_of(parent, child, staged[-1])):
            break
        launches.add(place)
    return launches, staged


def _may_be_launch(top: GuestProcess, file: str, parent: str, depth: int, submitted: str) -> bool:
    """The top of a line may instead have been started for the sample, or be the last ancestor that is kept."""
    if not is_a("broker", parent) and (parent or depth <= MAX_ANCESTORS):
        return True
    is_staged = "staging" in path_tags(file) or submitted.lower() in file.lower()
    return is_staged and (parent in ("", "explorer") or file == top.start.image)


def _is_part_of(launch: GuestProcess, child: GuestProcess, staged: str) -> bool:
    """Whether a launch's child is a fork of it, a helper of the browser or reader, or the library's next host."""
    if file_key(child.start.image) != file_key(launch.start.image):
        return False
    is_hosted = is_a("library_host", program_name(program_of(child.start.command_line)))
    return (
        child.start.command_line == launch.start.command_line
        or is_a("browser", child.program)
        or is_a("document_host", child.program)
        or (is_hosted and file_key(child.start.image) == file_key(staged))
    )


def _as_launch(who: Identity) -> Identity:
    return replace(who, image=SAMPLE, command_line="", command_digest="", original_name="")


def _comes_with_launch(kept: KeptEvent, submitted: str) -> bool:
    """Whether a guest does it for any sample, as PowerShell writes its own files; or it visits a URL sample."""
    if kept.kind not in ("dns_query", "network_connect"):
        return "noise" in (key_tags if kept.kind.startswith("registry") else path_tags)(kept.target)
    site, target = host_of(submitted), kept.target.lower()
    is_same_domain = kept.kind == "dns_query" and destination_words(target) == destination_words(site)
    return "noise" in host_tags(target) or bool(site and (target == site or is_same_domain))


class _Scrubber:
    """Replaces one sample's names in text, and leaves out its folder."""

    def __init__(self, submitted: str, staged: tuple[str, ...]) -> None:
        paths = {one_form(path) for path in (submitted, *staged) if path and "://" not in path}
        names = set(map(base_name, paths))
        stems = {name.rpartition(".")[0] or name for name in names}
        # Windows also knows a file by the first six letters of its name.
        short = [re.escape(re.sub(r"[ .]", "", stem)[:6]) + r"~\d{1,2}(?:\.\w{1,3})?" for stem in sorted(stems)]
        url = {submitted.rstrip("/"), submitted.partition("://")[2].rstrip("/")} if "://" in submitted else set()
        # A short name must not be found in an option, an extension, an address or a drive.
        self._name = re.compile(
            rf"(?<![^\W_]|\.)(?<!\s[-/])(?<!\s--)(?:{'|'.join([*short, *_patterns(names | stems | url)]) or '(?!)'})"
            r"(?![^\W_]|:\\|\.\d)",
            re.IGNORECASE,
        )
        folders = {path.removesuffix(base_name(path))[:-1] for path in paths}
        own = _patterns({folder for folder in folders if len(folder) > len("C:")})
        self._folder = re.compile(rf"(?:{'|'.join([*own, _USUAL_FOLDERS])})(?:[\\/]|(?![\w.-]))", re.IGNORECASE)
        self._root = re.compile(rf"(?:\b[a-z]:\\|(?<![^\s\"'])/)(?={SAMPLE})", re.IGNORECASE)

    def text(self, text: str) -> str:
        return self._root.sub("", self._name.sub(SAMPLE, self._folder.sub("", command_in_one_form(text))))

    def identity(self, who: Identity) -> Identity:
        # A sample may be named after one of the guest's programs, which is still itself.
        tags = path_tags(who.image)
        image = who.image if "windows" in tags and "staging" not in tags else self.text(who.image)
        command = who.command_line and f'"{image}" {self.text(" " + who.arguments).strip()}'
        return replace(who, image=image, command_line=command)

    def event(self, kept: KeptEvent) -> KeptEvent:
        return replace(kept, target=self.text(kept.target), detail=self.text(kept.detail))


_scrubber = cached(64)(_Scrubber)


def _patterns(texts: set[str]) -> list[str]:
    """The longest first, so that none is found in place of another that it begins."""
    return [re.escape(text) for text in sorted(texts, key=lambda text: (-len(text), text)) if text]
