"""Splits a script for sh, cmd or PowerShell into pipelines, and undoes its quoting, escapes and simple variables.

It runs nothing and refuses nothing, and takes one pass whatever the text. It is no grammar, because logged commands are
cut off, lose their quotes and may be hostile. On NL2Bash's one-liners, tree-sitter-bash 0.25 took 1.8 times its CPU
time, and bashlex 0.18 took 26 times. On 16,000 characters of `a|a|…`, tree-sitter took 3 s against 0.03 s.
"""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

Dialect = Literal["sh", "cmd", "powershell"]

# Deeper brackets only part statements.
_DEEPEST = 12
# Longer values are put in for their variables only until they add up to `_MOST_EXPANDED`.
_SHORT_VALUE, _MOST_EXPANDED = 32, 1 << 16


class Stage(NamedTuple):
    """One program of a pipeline. `command` is as a sensor would log its start, with double quotes around spaces."""

    command: str
    redirections: str = ""


def _tokens(**patterns: str) -> re.Pattern[str]:
    named = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
    return re.compile(f"{named}|(?P<other>.)", re.DOTALL | re.IGNORECASE)


_SH_VARIABLE = r"\$(?:[a-z_]\w*|[@*\d]|\{\w+(?::\d{1,5}(?::\d{1,5})?)?\})"
_CMD_VARIABLE = r"%\w+(?::[^%\n]{1,40})?%|!\w+(?::[^!\n]{1,40})?!"
_POWERSHELL_VARIABLE = r"\$(?:(?:env:)?\w+|\{(?:env:)?\w+\})"
_COMMENT = r"(?<![^\s;])#(?:[ !][^\n]*|(?<![^\n]#)[^\n]*)"
_OUTSIDE_QUOTES = {
    "sh": _tokens(
        words=r"""[^\\'"`$;&|<>(){}#\n]+""",
        opening=r"[$<>]?\(|`",
        redirection=r"(?:&>>?|[<>]&(?:\d\b|-)?|<<<|<<-?|<>|>[>|]?|<)[ \t]*",
        end=r"&&|\|\||[;&\n]",
        pipe=r"\|&?\s*",
        literal=r"'[^']*'",
        coded=r"\$'(?:[^'\\]|\\.){0,4096}+'",
        quote='"',
        escape=r"\\.",
        variable=_SH_VARIABLE,
        closing=r"\)",
        listed=r"(?<![^\s;|&])\{[\w/.-]+(?:,[\w/.+-]+)+\}(?![^\s;|&])",
        comment=_COMMENT,
    ),
    "cmd": _tokens(
        words=r'[^"^%!&|<>()\n]+',
        redirection=r"(?:[<>]&\d|>>?|<)[ \t]*",
        end=r"&&?|\|\||\n",
        pipe=r"\|\s*",
        quote='"',
        escape=r"\^.",
        variable=_CMD_VARIABLE,
        bracket=r"[()]",
    ),
    "powershell": _tokens(
        words=r"""[^'"`$@;&|<>(){}#\[+\n]+""",
        formatted=r"""["'](?:\{\d\d?\}){2,99}["']\s*-f\s*'[^']*'(?:\s*,\s*'[^']*')*+""",
        literal=r"'[^']*+(?:''[^']*+)*+'",
        quote='"',
        opening=r"[$@]?\(|@?\{",
        closing=r"[)}]",
        variable=_POWERSHELL_VARIABLE,
        end=r"&&|\|\||[;\n]|(?<=\s)&(?=\s+[a-z])",
        pipe=r"\|\s*",
        redirection=r"(?:>&\d|>>?)[ \t]*",
        escape=r"`\r?.",
        character=r"\[char\] ?(?:0x[0-7][\da-f]|\d{2,3})\b",
        comment=_COMMENT,
    ),
}
_INSIDE_QUOTES = {
    "sh": _tokens(words=r'[^\\"`$]+', quote='"', escape=r'\\["`$\\\n]', opening=r"\$\(|`", variable=_SH_VARIABLE),
    "cmd": _tokens(words=r'[^"%!\n]+', quote=r'"|(?=\n)', variable=_CMD_VARIABLE),
    "powershell": _tokens(words=r'[^"`$]+', quote='"', escape=r"`.", opening=r"\$\(", variable=_POWERSHELL_VARIABLE),
}
_NEEDS_QUOTES = re.compile(r"[\s;&|<>]")
_CODED_CHARACTER = re.compile(r"\\(?:x([\da-fA-F]{1,2})|0?([0-7]{2,3})|([nt]))")
# What stands before a statement's program, or closes a block.
_KEYWORDS = {
    "sh": re.compile(r"(?:(?:if|then|elif|else|fi|while|until|do|done|esac|[!{}])(?:\s+|$))*+"),
    "cmd": re.compile(r"(?:[@,;\s]|else\b)*+", re.IGNORECASE),
    "powershell": re.compile(r"(?:return\s+|&\s*|\.(?:\s+|(?=\"|\w+-)))*+", re.IGNORECASE),
}
SH_ASSIGNMENT = re.compile(r"""([A-Za-z_]\w*)=((?:"[^"]*"|\$\([^()]*\)|\S)*+)\s*""")
_SH_DECLARES = re.compile(r"(?:(?:export|local|readonly|declare)\s+)?")
_CMD_ASSIGNMENT = re.compile(r'set\s+"?(\w+)=(.*)', re.IGNORECASE | re.DOTALL)
_POWERSHELL_ASSIGNED = re.compile(r"\s*\$(?:env:)?(\w+)\s*=\s*", re.IGNORECASE)
_ASSIGNS_OUTPUT = re.compile(r"\s*\$\w+\s*=\s*[a-zA-Z&]")
_IS_ASSIGNED = re.compile(r"\s*\+?=")
_POWERSHELL_CONTROL = re.compile(r"\s*(?:if|else|for|foreach|while|do|try|catch|switch|function)\b", re.IGNORECASE)
_CMD_CONTROL = re.compile(r"[@\s]*(?:if|for|else)\b", re.IGNORECASE)
_CMD_PART = re.compile(r"~(-?\d{1,5})(?:,(-?\d{1,5}))?")
_GOES_ON = re.compile(r"\s*(?:\d?[<>]|\|)")


class _Text(str):
    """What stood in quotes."""

    __slots__ = ()


@dataclass(slots=True)
class _Level:
    """The whole script, or what an open bracket or quote holds so far."""

    opening: str = ""
    pieces: list[str] = field(default_factory=list)
    redirections: list[str] = field(default_factory=list)
    in_redirection: bool = False
    stages: list[Stage] = field(default_factory=list)
    statements: list[list[Stage]] = field(default_factory=list)


class Variables(dict[str, str]):
    """Those that a line has set, by their names in lower case. The shells that it starts share them."""

    expanded = 0

    def value_of(self, name: str) -> str | None:
        """None if it is not known, or too much has been put in already."""
        value = self.get(name.lower())
        if value is None or len(value) <= _SHORT_VALUE:
            return value
        self.expanded += len(value)
        return value if self.expanded <= _MOST_EXPANDED else None


def split(script: str, dialect: Dialect, variables: Variables) -> list[list[Stage]]:
    """The pipelines, in the order in which they run. One that is alone in its brackets also stays in them."""
    return _Splitter(script, dialect, variables).pipelines()


def with_characters(text: str) -> str:
    """With the characters that `printf` and `$'…'` take by their codes."""
    return _CODED_CHARACTER.sub(
        lambda code: {"n": "\n", "t": " "}.get(code[3]) or chr(int(code[1], 16) if code[1] else int(code[2], 8)), text
    )


class _Splitter:
    """Each kind of token has a method of the same name."""

    def __init__(self, script: str, dialect: Dialect, variables: Variables) -> None:
        self._script, self._dialect, self._variables = script, dialect, variables
        self._level = _Level()
        self._outer: list[_Level] = []
        self._found: list[list[Stage]] = []
        self._position = self._too_deep = 0
        # For each bracket that is open in cmd, whether it holds statements.
        self._groups: list[bool] = []

    def pipelines(self) -> list[list[Stage]]:
        script, outside, inside = self._script, _OUTSIDE_QUOTES[self._dialect], _INSIDE_QUOTES[self._dialect]
        while token := (inside if self._level.opening == '"' else outside).match(script, self._position):
            self._position = token.end()
            getattr(self, f"_{token.lastgroup}")(token[0])
        while self._outer:
            self._close()
        self._end()
        return self._found

    def _words(self, text: str) -> None:
        level = self._level
        if level.in_redirection:
            target, space, text = text.partition(" ")
            level.redirections.append(target)
            level.in_redirection, text = not space, space + text
        if text:
            level.pieces.append(text)

    _other = _words

    def _text(self, text: str) -> None:
        level = self._level
        pieces = level.redirections if level.in_redirection else level.pieces
        if self._dialect == "powershell" and "+" in pieces[-2:]:
            for start in range(max(len(pieces) - 4, 0), len(pieces) - 1):
                if type(pieces[start]) is _Text and "".join(pieces[start + 1 :]).strip() == "+":
                    text = pieces[start] + text
                    del pieces[start:]
                    break
        pieces.append(_Text(text))

    def _literal(self, token: str) -> None:
        self._text(token[1:-1].replace("''", "'"))

    def _coded(self, token: str) -> None:
        self._text(with_characters(token[2:-1]))

    def _character(self, token: str) -> None:
        code = token[6:].strip().lower()
        self._text(chr(int(code, 16 if "x" in code else 10)))

    def _formatted(self, token: str) -> None:
        places, _, rest = token[1:].partition("-")
        parts = dict(enumerate(re.findall("'([^']*)'", rest)))
        self._text("".join(parts.get(int(place), "") for place in re.findall(r"\d+", places))[: 2 * len(token)])

    def _listed(self, token: str) -> None:
        self._words(token[1:-1].replace(",", " "))

    def _escape(self, token: str) -> None:
        if token[-1] != "\n":
            self._words(token[-1])

    def _comment(self, token: str) -> None:
        self._end()
        self._found.append([Stage(f"# {token[1:]}")])

    def _variable(self, token: str) -> None:
        name, _, change = token.strip("$%!{}").partition(":")
        if self._dialect == "powershell":
            is_assigned = _IS_ASSIGNED.match(self._script, self._position)
            if not is_assigned and (value := self._variables.value_of(change or name)) is not None:
                self._text(value)
            else:
                self._words(token)
        elif (value := self._variables.value_of(name)) is not None:
            self._words(_changed(value, "~" + change.replace(":", ",") if change and token[0] == "$" else change))
        elif name == "IFS":
            self._words(" ")
        elif self._dialect != "sh" or not self._script[self._position : self._position + 1].isalpha():
            # What is left out is one that is not set, in the middle of a word.
            self._words(token)

    def _quote(self, _: str) -> None:
        if self._level.opening == '"':
            self._close()
        elif self._script.find('"', self._position) >= 0:
            self._open('"')

    def _opening(self, token: str) -> None:
        if token == "`" == self._level.opening:
            self._close()
        elif len(self._outer) < _DEEPEST:
            self._open(token)
        else:
            self._too_deep += 1
            self._end()

    def _closing(self, _: str) -> None:
        if self._outer and not self._too_deep:
            self._close()
        else:
            self._too_deep = max(self._too_deep - 1, 0)
            self._end()

    def _bracket(self, token: str) -> None:
        """cmd's brackets are mostly text, as in `Program Files (x86)`."""
        pieces = self._level.pieces
        if token == "(":
            is_first = len(pieces) < 3 and not "".join(pieces).strip("@ ")
            is_group = is_first or bool(
                _CMD_CONTROL.match(pieces[0]) and not pieces[-1].lower().endswith((" in ", " in"))
            )
            self._groups.append(is_group and (is_first or pieces[-1].endswith((" ", "do"))))
            if not self._groups[-1]:
                self._words(token)
            elif not is_first:
                self._end()
        elif not (self._groups and self._groups.pop()):
            self._words(token)
        elif not _GOES_ON.match(self._script, self._position):
            self._end()

    def _open(self, opening: str) -> None:
        self._outer.append(self._level)
        self._level = _Level(opening)

    def _close(self) -> None:
        inner, is_powershell = self._level, self._dialect == "powershell"
        is_text = is_powershell and not inner.statements and not inner.stages and _is_one_text(inner.pieces)
        if inner.opening == '"' or (is_text and inner.opening.endswith("(")):
            self._level = self._outer.pop()
            text, before = "".join(inner.pieces), "".join(self._level.pieces[-1:])
            is_argument = inner.opening == "(" and before[-1:].isalnum() and before.strip().lower() != "iex"
            self._words(f"({text})") if is_argument else self._text(text)
            return
        self._end()
        self._level = outer = self._outer.pop()
        last = inner.statements[-1] if inner.statements else []
        if inner.opening == "(" and not is_powershell:
            # What follows a subshell takes its output.
            if last and self._found[-1] is last and _GOES_ON.match(self._script, self._position):
                outer.stages += self._found.pop()[:-1]
                outer.pieces.append(last[-1].command + last[-1].redirections)
            else:
                self._end()
            return
        is_body = (
            inner.opening == "{" and outer.pieces and _POWERSHELL_CONTROL.match(outer.pieces[0]) and not outer.stages
        )
        text = " | ".join(map("".join, last)) if len(inner.statements) == 1 and not is_body else ""
        if not is_powershell and len(last) == 1 and inner.opening != "<(" and text.startswith("echo "):
            self._words(text[5:].replace('"', ""))
        else:
            self._words(inner.opening.replace("`", "$("))
            (outer.redirections if outer.in_redirection else outer.pieces).append(text)
            self._words("}" if inner.opening.endswith("{") else ")")

    def _redirection(self, token: str) -> None:
        level, sign = self._level, token.rstrip()
        before = "".join(level.pieces[-1:])
        if not level.in_redirection and before[-1:] in tuple("0123456789*") and not before[-2:-1].strip():
            level.pieces[-1], sign = before[:-1], (before[-1] + sign).removeprefix("1")
        level.in_redirection = sign[-1] in "<>&|" or sign.endswith("<<-")
        level.redirections.append(f" {sign} " if level.in_redirection else f" {sign}")

    def _pipe(self, _: str = "") -> None:
        level = self._level
        pieces = level.pieces
        if not pieces and not level.redirections:
            return
        if self._dialect == "cmd":
            command = "".join([f'"{one}"' if type(one) is _Text else one for one in pieces])
        else:
            command = "".join(
                [f'"{one}"' if type(one) is _Text and _NEEDS_QUOTES.search(one) else one for one in pieces]
            )
        if "=" in command:
            self._assign(command.lstrip(), pieces)
            if self._dialect == "powershell" and _ASSIGNS_OUTPUT.match("".join(takewhile(_is_bare, pieces))):
                command = command.partition("=")[2]
        command = command.strip()
        if self._dialect == "powershell" and level.opening in ("", "{") and _is_one_text(pieces):
            command = f"echo {command}"
        keywords = _KEYWORDS[self._dialect].match(command)
        command = command[keywords.end() :] if keywords else command
        if command or level.redirections:
            level.stages.append(Stage(command, "".join(level.redirections)))
        level.pieces, level.redirections, level.in_redirection = [], [], False

    def _end(self, _: str = "") -> None:
        self._pipe()
        level = self._level
        if level.stages:
            level.statements.append(level.stages)
            self._found.append(level.stages)
            level.stages = []

    def _assign(self, command: str, pieces: list[str]) -> None:
        if self._dialect == "cmd":
            if given := _CMD_ASSIGNMENT.match(command.lstrip("@")):
                is_quoted = command[: given.start(1)].endswith('"')
                self._variables[given[1].lower()] = given[2].rpartition('"')[0] if is_quoted else given[2]
        elif self._dialect == "sh":
            declares = _SH_DECLARES.match(command)
            position = declares.end() if declares else 0
            while given := SH_ASSIGNMENT.match(command, position):
                self._variables[given[1].lower()], position = given[2].replace('"', ""), given.end()
        elif given := _POWERSHELL_ASSIGNED.match(command):
            self._variables.pop(given[1].lower(), None)
            texts = [place for place, one in enumerate(pieces) if type(one) is _Text]
            if (
                texts
                and _is_one_text(pieces[texts[0] :])
                and _POWERSHELL_ASSIGNED.fullmatch("".join(pieces[: texts[0]]))
            ):
                self._variables[given[1].lower()] = pieces[texts[0]]


def _is_bare(piece: str) -> bool:
    return type(piece) is not _Text


def _is_one_text(pieces: list[str]) -> bool:
    return [type(one) for one in pieces if type(one) is _Text or one.strip()] == [_Text]


def _changed(value: str, change: str) -> str:
    """A variable's value after cmd's `:~START,LENGTH` or `:OLD=NEW`."""
    if part := _CMD_PART.fullmatch(change):
        return value[int(part[1]) :][: int(part[2]) if part[2] else None]
    old, equals, new = change.partition("=")
    return value.replace(old, new)[: 2 * len(value) + _SHORT_VALUE] if old and equals else value
