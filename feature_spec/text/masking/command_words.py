"""Patterns for the parts of a command: a program's name, its options and its arguments."""

from feature_spec.text.masking.draft import Draft

GAP = r"[ \t]++"
WORD = r"""(?>(?:\\?"[^"]{0,256}"|'[^']{0,256}'|[^\s"';&|<>]){1,256})"""


def named(programs: str) -> str:
    """One of some programs' names, up to its arguments."""
    return rf"""\b(?:{programs})(?:\.exe)?["']?"""


def short_option(letters: str, flags: str = "", gap: str = r"[ \t]*+") -> str:
    """A short option and the gap after it. `flags` are the options without a value that it may be bundled with."""
    bundle = f"[{flags}]{{0,16}}" if flags else ""
    return rf"""\s(?-i:-{bundle}[{letters}]|"-{bundle}[{letters}]"(?=\s)){gap}"""


def long_option(names: str) -> str:
    """A long option, up to its value."""
    return rf"\s(?:--?|/)(?:{names})(?:[=:]|{GAP})"


def hide_argument(draft: Draft, start: int) -> None:
    """Hide a value, whether or not a space sets it apart."""
    if draft.text[start - 1].isspace():
        draft.hide_argument(start)
    else:
        draft.hide_value(start)
