"""Reads a command line as its shells and launchers would, and gives each pipeline that it runs in one plain form."""

import base64
import posixpath
import re
from functools import cache
from typing import NamedTuple

from feature_spec.cache import cached
from feature_spec.event import program_name
from feature_spec.knowledge.launchers import Launcher, launcher_named, text_taker_named
from feature_spec.knowledge.programs import is_a, is_in
from feature_spec.text.masking.encoded_commands import encoded_scripts, script_in
from feature_spec.text.paths import plain_path
from feature_spec.text.shell import SH_ASSIGNMENT, Dialect, Stage, Variables, split, with_characters

# Stands before what lies too deep to be read. That is then one pipeline, so patterns still see all of it.
UNREAD = "<unread>"
# The plain form of a program's arguments holds this, if they hold a further command. The pattern is RE2.
MAY_HOLD_COMMAND = r"cmd(\.exe)? ?/|powershell|pwsh|sh -\w*c |<decoded>|[-/]e[a-z]*[ :,]+[a-z0-9+/]{16}"
_DEEPEST = 12
# So many times a line's length is read, and no more.
_MOST_READINGS = 16

_NO_NAMES: tuple[str, ...] = ()
_DIALECTS: dict[str, Dialect] = {"sh": "sh", "cmd": "cmd", "powershell": "powershell"}
# Windows programs take several Unicode dashes for a hyphen.
_DASHES = re.compile("[\u2013\u2014\u2015\u2212]")
_FORWARD_SLASHES, _SHELL_NOISE = bytes.maketrans(b"\\", b"/"), b"^`\"'\0"
_NEEDLESS_SLASHES = re.compile(r"/(?:(?:(?<=[\w$%]/)|(?<=[ =,(][a-z]:/))(?:\.?/)+|(?<= //)/+)")
_PROGRAM = re.compile(
    r"""\s*(?:"(?P<quoted>[^"]*)"(?!\S)"""
    r"""|[a-z]:\\(?:(?! [-/"]|\.\w{2,4} )[^:"]){1,260}?\.exe(?!\S)"""
    r"""|cmd(?:\.exe)?(?=/)|(?:[^\s"]++|"[^"]*"|")*+)""",
    re.IGNORECASE,
)
_IS_PATH = re.compile(r"(?!\w\w+://)(?:[\w.~$%:{}@+ -]|\(x86\))*[/\\](?:[^()=]|\(x86\))*")
_QUOTED_WORD = re.compile(r"""(?<=\s)(["'])([-/\w:.]+)\1(?!\S)""")
_ONE_STRING = re.compile(r""" "[^"]*"|'[^']*' """, re.VERBOSE)
_WINDOWS_QUOTE = re.compile(r'\\"|"""|"')
_QUOTED_PROGRAM = re.compile(r'"(?:[a-z]:|%\w+%|\\)\\[^"&|<>]*\.(?:exe|bat|cmd|com)"', re.IGNORECASE)
# A shell among the arguments of any program, such as one that schedules it or runs it elsewhere.
_HANDED_ON = re.compile(
    r"""(?<![^\s"'=/\\(,])(?:cmd(?:\.exe)?"?\s*(?:/\w(?::\w+)?\s*){0,4}/[ckr]|(?:powershell|pwsh)(?:\.exe)?"? """
    r"""|(?:ba|da|z)?sh -\w{0,3}c )""",
    re.IGNORECASE,
)
_LOOPS_OVER_OUTPUT = re.compile(r"\bin ?\(['`]", re.IGNORECASE)
_SCRIPT_FILE = re.compile(r"> (?:.*\.(?:(bat|cmd)|(ps1)|sh)|.*(?:cron|rc\.local|\.bashrc|profile)\S*)(?: |$)")
_KEEPS_OUTPUT = re.compile(r"(?<!2)>>? (?!/dev/(?:null|std|tty)|nul\b|\$null|\S*\.log(?: |$))", re.IGNORECASE)
_ECHO_OPTIONS = re.compile(r"\s*(?:-[neE]+\s+)*")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{4,}")
_FROM_BASE64 = re.compile(r"frombase64string\(\W{0,2}([a-z0-9+/]{12,})", re.IGNORECASE)


class Pipeline(NamedTuple):
    """In plain form: stages joined by ` | `, each of which begins with its program's bare name."""

    text: str
    programs: tuple[str, ...]
    # The shells and launchers that it is run through.
    under: tuple[str, ...] = ()
    # For `run PATH`: the places where that program may be.
    paths: tuple[str, ...] = ()
    # If it holds text that is only printed, sought or stored: itself without that, and without the names of the
    # programs that take it.
    without_text: str = ""
    without_names: str = ""


class _Program(NamedTuple):
    """A stage that has been freed of its launchers."""

    name: str
    arguments: str
    redirections: str

    @property
    def text(self) -> str:
        return plain_command(f"{self.name} {self.arguments}{self.redirections}")


def plain_command(command: str) -> str:
    """Lower case, single spaces and forward slashes, and no quotes, escapes or `.exe`."""
    if not command.isascii():
        command = _DASHES.sub("-", command)
    # Bytes are translated several times faster than text.
    command = command.lower().encode(errors="replace").translate(_FORWARD_SLASHES, _SHELL_NOISE).decode()
    if "  " in command or not command.isprintable():
        command = " ".join(command.split())
    if "//" in command or "/./" in command:
        command = _NEEDLESS_SLASHES.sub("/", command)
    return f"{command} ".replace(".exe ", " ").strip()


def first_word(command: str) -> tuple[str, str]:
    """A command's program, as it is written but without quotes, and the rest."""
    found = _PROGRAM.match(command)
    assert found  # Each part may be empty.
    return found[0].strip().replace('"', ""), command[found.end() :]


def as_one_stage(command: str) -> tuple[str, str] | None:
    """A process's program and its command in plain form, unless it is a launcher that was given a command.

    This is all that `read_start` would find, unless it matches `MAY_HOLD_COMMAND` or the program takes text.
    """
    path, _, arguments = command.partition(" ")
    if not path.isalnum():
        path, arguments = first_word(command)
    name, _, launcher = _program_at(path)
    if " " in name or (
        launcher and (not arguments.isascii() or launcher.encoded_after or _parted(launcher, f" {arguments}")[1])
    ):
        return None
    return name, plain_command(f"{name} {arguments.lstrip()}")


def whole_command(command: str) -> str:
    """A command line in plain form but not split, followed by any scripts that are encoded in it."""
    return plain_command(" ".join((command, *encoded_scripts(command))))


def read_start(command: str, as_program: str = "") -> list[Pipeline]:
    """What a process's command line runs. Only a shell gives `;` or `|` a meaning, so any other is one pipeline."""
    reader = _Reader(command)
    reader.start(f"{as_program} {first_word(command)[1]}" if as_program else command, ())
    return reader.finished()


def read_script(script: str, dialect: Dialect) -> list[Pipeline]:
    """What a script runs. One that is a single string is on its way to be run."""
    reader = _Reader(script)
    reader.script(script[1:-1] if _ONE_STRING.fullmatch(script) else script, dialect, (dialect,))
    return reader.finished()


class _Reader:
    """`under` is always the launchers so far, outermost first."""

    def __init__(self, whole: str) -> None:
        self._whole, self._left = whole, _MOST_READINGS * len(whole) + 4096
        self._variables = Variables(comspec="C:\\Windows\\system32\\cmd.exe")
        self._found: list[Pipeline] = []
        # Those that the latest run of `cd` statements named, since each may be there only in case the last one fails.
        self._folders: list[str] = []
        # Whether a shell reads its input or a whole block is redirected, so that anything printed may be run.
        self._output_is_used = False

    def finished(self) -> list[Pipeline]:
        # Masking spells out an encoded script, and may drop its base64.
        if script := script_in(self._whole):
            self.script(script, "powershell", ("powershell",))
        if self._output_is_used:
            return [_all_acts(one) if any(map(_prints, one.programs)) else one for one in self._found]
        return self._found

    def start(self, command: str, under: tuple[str, ...]) -> None:
        if self._may_read(command, under):
            self._pipeline([Stage(command)], under)

    def script(self, script: str, dialect: Dialect, under: tuple[str, ...]) -> None:
        if self._may_read(script, under):
            for stages in split(script, dialect, self._variables):
                self._pipeline(stages, under)

    def _may_read(self, text: str, under: tuple[str, ...]) -> bool:
        self._left -= len(text)
        if self._left < 0 or len(under) > _DEEPEST:
            self._found.append(Pipeline(f"{UNREAD} {plain_command(text)}", (), under))
            return False
        return True

    def _pipeline(self, stages: list[Stage], under: tuple[str, ...]) -> None:
        programs, given, through = [], [], under
        for stage in stages:
            program, command, prefixes = self._program(stage, under)
            programs.append(program)
            given.append(command)
            through += prefixes
        if programs[0].name == "cd":
            earlier = self._folders[:8] if self._found and self._found[-1].programs == ("cd",) else []
            self._folders = [*earlier, plain_command(programs[0].arguments).removeprefix("/d ")]
        self._found.append(_as_pipeline(programs, through))
        for place, (program, command) in enumerate(zip(programs, given, strict=True)):
            within = (*under, *dict.fromkeys(through[len(under) :]), program.name)
            if command or not program.name:
                self._output_is_used |= place + 1 < len(programs) or bool(_KEEPS_OUTPUT.search(program.redirections))
            elif under and is_a("runs_its_input", program.name):
                self._output_is_used = True
            if not command:
                self._read_arguments(program, programs[place + 1 : place + 5], within)
            elif dialect := _dialect_of(program.name):
                self.script(_as_script(command, program.name, dialect), dialect, within)
            else:
                self.start(command, within)

    def _program(self, stage: Stage, under: tuple[str, ...]) -> tuple[_Program, str, tuple[str, ...]]:
        """A stage's program, the command that it was given if it is a shell, and the likes of `sudo` before it."""
        command, prefixes = stage.command if stage.command.isascii() else _DASHES.sub("-", stage.command), _NO_NAMES
        while True:
            position = 0
            while under and (assignment := SH_ASSIGNMENT.match(command, position)):
                position = assignment.end()
            if 0 < position < len(command):
                self._found.append(Pipeline(plain_command(command[:position]), (), under))
                command = command[position:]
            path, arguments = first_word(command)
            if " " in path and not _IS_PATH.fullmatch(path.partition(" ")[0]):
                # A whole command in quotes.
                path, arguments = first_word(path + arguments)
            name, is_elsewhere, launcher = _program_at(path)
            if is_elsewhere and under:
                self._found.append(Pipeline(plain_command(f"run {path}"), (), under + prefixes, self._places_of(path)))
            own, given = _parted(launcher, arguments) if launcher else (arguments, "")
            if not (launcher and given) or launcher.takes or not launcher.starts:
                return _Program(name, own, stage.redirections), given, prefixes
            self._found.append(Pipeline(plain_command(f"{name} {own}"), (name,), under + prefixes))
            if source := _LOOPS_OVER_OUTPUT.search(own):
                self.script(own[source.end() :].rpartition(")")[0][:-1], "cmd", (*under, name))
            command, prefixes = given, (*prefixes, name)
            if len(prefixes) > _DEEPEST:
                return _Program(UNREAD, command, stage.redirections), "", prefixes

    def _places_of(self, path: str) -> tuple[str, ...]:
        """None for what Windows would open with another program."""
        places = {posixpath.normpath(posixpath.join(folder, plain_path(path))) for folder in self._folders or [""]}
        if path[1:2] == ":":
            places = {plain_path(path)}
        is_program = path.lower().endswith((".exe", ".scr", ".com", ".pif"))
        return tuple(one for one in sorted(places) if is_program or re.match("/[^/]", one))

    def _read_arguments(self, program: _Program, later: list[_Program], under: tuple[str, ...]) -> None:
        """Commands that are encoded in a program's arguments, that it hands on, or that it prints for a shell."""
        arguments = program.arguments
        if _prints(program.name):
            self._read_printed(program, later, under)
        if _text_in(program, bool(later)):
            return
        for script in encoded_scripts(arguments):
            self.script(script, "powershell", (*under[:-1], "powershell"))
        if "powershell" in under:
            for encoded in _FROM_BASE64.findall(program.name + arguments):
                self.script(_decoded(encoded), "powershell", under)
        if found := _HANDED_ON.search(arguments):
            before, command = arguments[: found.start()], arguments[found.start() :]
            if before.count('"') % 2 and '"' not in found[0]:
                self.start(re.split(r'(?<!\\)"(?!\S)', command)[0].replace('\\"', '"'), under)
            else:
                self.start(command, under)

    def _read_printed(self, program: _Program, later: list[_Program], under: tuple[str, ...]) -> None:
        options = _ECHO_OPTIONS.match(program.arguments)
        text = _unquoted(program.arguments[options.end() if options else 0 :].strip())
        text = text if "cmd" in under or "powershell" in under else with_characters(text)
        for one in later:
            if one.name == "base64" and (encoded := _BASE64.match(text)):
                text = _decoded(encoded[0])
            elif one.name == "rev":
                text = text[::-1]
            elif is_a("runs_its_input", one.name):
                self.script(text, _dialect_of(one.name) or "sh", (*under[:-1], one.name))
                return
        if file := _SCRIPT_FILE.search(plain_command((later[-1] if later else program).redirections[-300:])):
            self.script(text, "cmd" if file[1] else "powershell" if file[2] else "sh", under)


@cached(8192)
def _program_at(path: str) -> tuple[str, bool, Launcher | None]:
    """A program's bare name, whether a folder outside the system's stands before that, and its entry if it has one."""
    is_path = bool(_IS_PATH.fullmatch(path)) and (" " not in path or bool(_IS_PATH.fullmatch(path.partition(" ")[0])))
    name = plain_command((program_name(path) if is_path else "") or path)
    return name, is_path and not is_in("system", path), launcher_named(name, True)


def _as_pipeline(programs: list[_Program], under: tuple[str, ...]) -> Pipeline:
    texts, names = [one.text for one in programs], tuple(one.name for one in programs)
    without_text, without_names = texts.copy(), texts.copy()
    for place, program in enumerate(programs):
        if text := _text_in(program, place + 1 < len(programs)):
            rest = program.arguments[: text.start("text")] + program.arguments[text.end("text") :]
            without_text[place] = program._replace(arguments=rest).text
            without_names[place] = texts[place].replace(program.name, "_")
    if without_text == texts:
        return Pipeline(" | ".join(texts), names, under)
    return Pipeline(" | ".join(texts), names, under, (), " | ".join(without_text), " | ".join(without_names))


def _all_acts(pipeline: Pipeline) -> Pipeline:
    return pipeline._replace(without_text="", without_names="")


def _prints(program: str) -> bool:
    taker = text_taker_named(program)
    return bool(taker and taker.prints)


def _text_in(program: _Program, is_piped: bool) -> re.Match[str] | None:
    """The arguments that are only text. What is printed into a pipe or a file may be run, and so is more than that."""
    taker = text_taker_named(program.name)
    if not taker or (taker.prints and (is_piped or _KEEPS_OUTPUT.search(program.text))):
        return None
    return _compiled(taker.text).match(program.arguments)


def _parted(launcher: Launcher, arguments: str) -> tuple[str, str]:
    """A launcher's own arguments, and the command that it was given, if any."""
    if not launcher.before:
        return arguments, ""
    bare = _QUOTED_WORD.sub(r"\2", arguments) if launcher.usual else arguments
    own = _compiled(launcher.options + launcher.before).match(bare)
    if not own:
        return arguments, ""
    if launcher.encoded_after and _compiled(f"{launcher.encoded_after}$").search(own[0][-20:]):
        return "".join(bare.partition("<decoded>")[:2]), ""
    command = bare[own.end() :].strip()
    return (arguments, "") if command.startswith("-") else (own[0], command)


def _dialect_of(program: str) -> Dialect | None:
    launcher = launcher_named(program, True)
    return _DIALECTS.get(launcher.takes[0]) if launcher and launcher.takes else None


def _as_script(command: str, program: str, dialect: Dialect) -> str:
    """What a shell makes of the quotes around its command."""
    if dialect == "powershell" and is_a("shell", program):
        return _WINDOWS_QUOTE.sub(lambda quote: "" if quote[0] == '"' else '"', command)
    if dialect == "cmd" and (command[0] == "'" or _QUOTED_PROGRAM.match(command)):
        return command
    script = _unquoted(command)
    # Sensors put quotes around an argument and leave those in it as they are. Others escape them.
    return script.replace('\\"', '"') if dialect == "sh" and script.count('"') == script.count('\\"') else script


def _unquoted(text: str) -> str:
    if text.startswith('"') or (text.startswith("'") and text.endswith("'")):
        inside, quote, after = text[1:].rpartition(text[0])
        return inside + after if quote else after
    return text


def _decoded(encoded: str) -> str:
    """Empty if it is not text."""
    data = base64.b64decode(encoded[: len(encoded) - (len(encoded) % 4 == 1)] + "==").replace(b"\0", b"")
    return data.decode() if data.isascii() else ""


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)
