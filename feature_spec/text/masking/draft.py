"""A text that is being masked: where a value ends, and which parts of it are code that must stay visible."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from feature_spec.text.masking.options import is_option_or_operator

MASK = "***"

# Programs whose names nobody would begin a passphrase with.
_PROGRAM = (
    r"(?:vssadmin|wbadmin|bcdedit|wevtutil|wmic|powershell|pwsh|cmd|rundll32|regsvr32|mshta|[cw]script|certutil"
    r"|bitsadmin|schtasks|netsh|taskkill|icacls|msiexec|whoami|iex|iwr|irm|curl|wget|(?:ba|z)?sh|python[\d.]*|perl"
    r"|ncat|nc|socat|ssh|scp|rsync|rclone|sudo|chmod|chown|mkdir|rm|cp|mv|dd|crontab|systemctl|base64|reg|net1|sc"
    r"|[\w.-]{1,64}\.(?:exe|bat|cmd|ps1|vbs|sh|py)"
    r"|(?:add|clear|connect|convert(?:to|from)|copy|disable|enable|enter|export|get|import|invoke|new|out|read|remove"
    r"|select|send|set|start|stop|write)-[a-z]{3,40})"
)
# These are ordinary words too, so they count as commands only after an operator.
_COMMON_COMMAND = (
    r"(?:net|echo|cat|cd|del|dir|copy|move|type|set|export|eval|exec|start|call|find|grep|ls|id|tar|git|make|docker"
    r"|kill|touch|cipher|ping|nul)"
)
_PLACE = (
    r"(?:[a-z][a-z0-9+]{1,15}://|[a-z]:\\|\\\\[\w.$-]{1,255}\\|(?:~|\.\.?)[/\\]|%\w{1,32}%\\"
    r"|/(?:bin|dev|etc|home|mnt|opt|proc|root|run|sbin|srv|tmp|users|usr|var)(?:/|(?!\S)))"
)
COMMAND = (
    rf"""(?:(?:{_PROGRAM}|{_COMMON_COMMAND})(?![^\s;&|)"'])|["']?{_PLACE}|\$[\w:]{{1,64}} ?[=.|]|\[[\w.]{{1,64}}\]::)"""
)
"""A pattern for the start of something that is plainly a command."""

_FILE_IN_FOLDER = r"(?:[\w.-]{1,64}[/\\]){1,8}[\w.-]{1,64}\.(?:pem|key|gpg|txt|json|csv|zip)(?![\w.+/=-])"
_WORDS_THEN_OPTION = r"(?-i:(?:[a-z][\w.-]{0,64} ){1,4}(?:--?|/)[a-zA-Z])"
_CODE_OR_PLACE = (
    rf"""["']?{_PLACE}|{_PROGRAM}\s|net\s+(?:use|user|stop|localgroup)\s|[\w.-]{{1,64}}\.exe\b|{_WORDS_THEN_OPTION}"""
)
_CODE_IN_QUOTES = rf"\s?(?:&&?|\|\|?|;|\n)\s{{0,8}}{COMMAND}|\s(?:&&|\|\|)\s|\s{_PLACE}|\s</decoded>"
_OPERATOR_IN_WORD = (
    rf"[;&|)}}\],]{{1,8}}(?=\\?[\"']?(?:\s|$))|\){{0,8}}(?:&&?|\|\|?|;|>>?|<)(?={COMMAND})|&(?:amp|gt|lt);"
    r"|(?:&&|\|\|)(?=(?-i:[a-z]{2,32})(?:\s|$))|>&\d|>>?[\w-]{1,64}\.(?:txt|log)\b"
)
_QUOTE = r"""\\{0,3}(?:"{1,3}|')"""
_AFTER_CLOSING_QUOTE = r"""$|[\s,;&|<>)}\]+]|\\{0,3}["']"""
_WORD_END = rf"""\s|$|{_QUOTE}|\$\(|`|{_OPERATOR_IN_WORD}"""
# Vedette 0.1 ended a mask at punctuation, and left the rest of the secret behind it.
_REST_OF_SECRET = r"""[;&]\S|["'}]?\w|[!#$%*+:=^~]{1,8}\w"""
_BACKTICK_CODE = r"`[a-z/][\w./-]{0,64}(?: [^`]{1,1024})?`"
_ECHO = r"(?:\$\(|`)\s?(?:echo|printf)(?: -[ne]{1,2}| '?%s'?)? "


class Finder(NamedTuple):
    """Hides one kind of secret. It runs only on text in which RE2 finds `hint`, in any case."""

    hint: str
    hide: Callable[["Draft"], None]


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """The pattern, ignoring case. It is compiled at first use, since most are never needed."""
    # Early Python 3.11 mishandles a possessive quantifier on a group, so patterns use `(?>…)` for those.
    return re.compile(pattern, re.IGNORECASE)


def group_finder(hint: str, pattern: str) -> Finder:
    """For a pattern whose first group is the secret."""

    def hide(draft: Draft) -> None:
        for found in compiled(pattern).finditer(draft.text):
            draft.hide(*found.span(1))

    return Finder(hint, hide)


def is_code_or_place(value: str) -> bool:
    """Whether the value begins as a command, a path or a URL does."""
    return compiled(_CODE_OR_PLACE).match(value) is not None


class Draft:
    """A text, and the parts of it that have been found to be secret."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._hidden = bytearray(len(text) + 1)

    def masked(self) -> str:
        """The text with one mask for each run of hidden characters."""
        parts, done = [], 0
        while (start := self._hidden.find(1, done)) >= 0:
            parts += [self.text[done:start], MASK]
            done = self._hidden.index(0, start)
        return "".join(parts) + self.text[done:]

    def at(self, pattern: str, position: int) -> re.Match[str] | None:
        """The pattern's match at this position."""
        return compiled(pattern).match(self.text, position)

    def words(self, pattern: bytes) -> Iterator[re.Match[bytes]]:
        """Where a lower-case pattern occurs in any case. Several times as fast as a search that ignores case."""
        return re.finditer(pattern, self.text.encode("ascii", errors="replace").lower())

    def is_hidden(self, position: int) -> bool:
        """Whether a finder has already claimed this character."""
        return bool(self._hidden[position])

    def open_quote(self, position: int) -> int:
        """The position of the quote that is open here, or -1."""
        count = bisect_left(self._quotes, position)
        return self._quotes[count - 1] if count % 2 else -1

    def hide(self, start: int, end: int) -> None:
        """Hide this stretch, up to a command that is chained to it, and except for those substituted into it."""
        position = start
        while found := compiled(rf"\$\(|`|(?P<code>{_CODE_IN_QUOTES})").search(self.text, position, end):
            position = found.end()
            if found["code"]:
                end = found.start()
            elif code_end := self._substitution_end(found.start()):
                self._mark(start, found.start())
                self._hide_echoed(found.start(), code_end)
                start = position = code_end
        self._mark(start, end)

    def hide_argument(self, start: int) -> None:
        """Hide the value that a space sets apart from its option, unless it is the next option or an operator."""
        if not is_option_or_operator(self.text, start):
            self.hide_value(start)

    def hide_value(self, start: int, ends_at: str = "") -> None:
        """Hide the quoted or bare value that starts here. `ends_at` is a pattern that also ends a bare one."""
        if self._hidden[start] or self.at(_PLACE, start) or self.at(_FILE_IN_FOLDER, start):
            return
        if self.text.startswith(MASK, start) and not self.at(_REST_OF_SECRET, start + len(MASK)):
            self._mark(start, start + len(MASK))
            return
        if quote := self.at(_QUOTE, start):
            if self._closes(quote):
                return
            start = self._hide_quoted(quote)
            # A shell joins what follows the closing quote to the same word.
            if self._hidden[start] or not self.at(r"""\w|\\''|"'"'""", start):
                return
        self._hide_word(start, f"{ends_at}|{_WORD_END}" if ends_at else _WORD_END)

    def _hide_word(self, start: int, word_end: str) -> None:
        position, limit = start, len(self.text)
        while (stop := compiled(word_end).search(self.text, position, limit)) and stop[0]:
            if stop[0] in ("$(", "`"):
                position = stop.end()
                if code_end := self._substitution_end(stop.start()):
                    self.hide(start, code_end)
                    start = position = code_end
                    limit = self._next_hidden(position)
                    if not self.at(r"\w|\$\(", position):
                        return
            elif stop[0][-1] not in "\"'" or self._ends_outer_string(stop):
                break
            elif joined := self.at(r"""(["'])\w[\w !#%*+.=?@^~-]{0,128}(?<! )\1(?!\w)""", stop.start()):
                position = joined.end()
            else:
                position = stop.end()
        self.hide(start, stop.start() if stop else limit)

    def _hide_quoted(self, quote: re.Match[str]) -> int:
        """Returns the position after the closing quote, or of the text's end if it was cut off before one."""
        mark, start = quote[0], quote.end()
        if self.at(_CODE_OR_PLACE, start):
            return len(self.text)
        # A backslash before the last quote of a word is the secret's own last character.
        escaped = rf"[\\`]{mark}(?!\s|$)|{mark}{mark}(?=\w)|" if len(mark) == 1 else ""
        stops = compiled(rf"{escaped}(?P<closing>{re.escape(mark)})|(?P<code>{_CODE_IN_QUOTES})|\$\(|(?P<cut>\Z)")
        position, limit = start, len(self.text)
        while (stop := stops.search(self.text, position, limit)) and not stop.lastgroup:
            position = stop.end()
            if stop[0] == "$(" and (code_end := self._substitution_end(stop.start())):
                position, limit = code_end, self._next_hidden(code_end)
        assert stop is not None
        self.hide(start, stop.start())
        if stop.lastgroup == "code":
            return len(self.text)
        # Quotes go with the secret, unless the mask would then run into what follows it.
        all_hidden = start < stop.start() and self._hidden.find(0, start, stop.start()) < 0
        if all_hidden and not self.at(r"[;&]\S|[\"'}]\w", stop.end()):
            self._mark(quote.start(), stop.end())
        return stop.end()

    def _ends_outer_string(self, quote: re.Match[str]) -> bool:
        return self.open_quote(quote.start()) >= 0 and self.at(_AFTER_CLOSING_QUOTE, quote.end()) is not None

    def _closes(self, quote: re.Match[str]) -> bool:
        """Whether this quote ends a string, as in `findstr "password=" *.ini`, rather than beginning a value."""
        if not self.at(_AFTER_CLOSING_QUOTE, quote.end()):
            return False
        opened = self.open_quote(quote.start())
        return quote[0].endswith('""') or (opened >= 0 and self.text[opened] == quote[0][-1])

    def _substitution_end(self, start: int) -> int:
        """Where the `$(…)` or backtick command that starts here ends, or 0 if none does."""
        if not self.text.startswith("$(", start):
            code = self.at(_BACKTICK_CODE, start)
            return code.end() if code and (" " in code[0] or self.at(rf"`{_PROGRAM}`", start)) else 0
        end = self._closing_brackets.get(start + 1, 0)
        opened = self.open_quote(start)
        if end and (opened < 0 or self.text[opened] == '"'):
            return end
        # Cut off, or in single quotes: it may be part of a password, unless it reads as a command.
        return (end or len(self.text)) if self.at(rf"\$\(\s?{COMMAND}", start) else 0

    def _hide_echoed(self, start: int, end: int) -> None:
        """`$(echo WORD)` is only another way to write the word."""
        if (echo := self.at(_ECHO, start)) and (
            word := compiled(r"""[^\s$`|;&<>()]+""").match(self.text, echo.end(), end)
        ):
            self._mark(*word.span())

    def _next_hidden(self, position: int) -> int:
        """A value inside another's code stops where the outer one goes on, so that no stretch is read again."""
        found = self._hidden.find(1, position)
        return found if found >= 0 else len(self.text)

    def _mark(self, start: int, end: int) -> None:
        if start < end:
            self._hidden[start:end] = b"\1" * (end - start)

    @cached_property
    def _quotes(self) -> list[int]:
        """The positions of the outermost quotes, opening and closing in turn."""
        positions: list[int] = []
        for quote in compiled("[\"']").finditer(self.text):
            if len(positions) % 2 == 0 or quote[0] == self.text[positions[-1]]:
                positions.append(quote.start())
        return positions

    @cached_property
    def _closing_brackets(self) -> dict[int, int]:
        """For each opening bracket that is closed, the position after its partner."""
        ends, opened = {}, []
        for bracket in compiled("[()]").finditer(self.text):
            if bracket[0] == "(":
                opened.append(bracket.start())
            elif opened:
                ends[opened.pop()] = bracket.end()
        return ends
