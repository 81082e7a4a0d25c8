"""Respelling a command in ways that keep its meaning keeps its signs."""

import base64
import random
import re

import pytest

from feature_spec.knowledge.commands import first_word
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.knowledge.matching import bundled_matcher
from tests.support.commands import signs_of

SHELL_SYNTAX = re.compile(r"""[;&|<>(){}$%!^`'#\n]|\\"|""" + '""')
WORD = re.compile(r'(?:"[^"]*"|\S)+')
OWN_SHELL = re.compile(
    r"""(?:(sh|bash) -c "([^"]*)"|(cmd) /c ([^"].*)|(powershell) (?:-c(?:ommand)? "([^"]*)"|([^-"][^"]*)))"""
)
KEYWORDS = {"for", "in", "do", "done", "if", "then", "while", "set"}
# What is typed at a shell. The rest are about a process's own program, its parent, or the exact way it was typed.
ABOUT_TEXT = {"command", "runs", "line", "unless_command", "unless_runs", "unless_line"}


def scripts_of(indicator):
    """Its example as a script, in each shell that can run it."""
    example = indicator.example
    if own := OWN_SHELL.fullmatch(example):
        shell, script = filter(None, own.groups())
        return [(shell.replace("bash", "sh"), script)]
    if SHELL_SYNTAX.search(example) or first_word(example)[0] in ("powershell", "cmd", "sh", "bash"):
        return []
    return [(shell, example) for shell in (("cmd", "powershell") if "\\" in example else ("sh", "cmd", "powershell"))]


def started(shell, script):
    return {"sh": f'sh -c "{script}"', "cmd": f'cmd /c "{script}"', "powershell": f"powershell -c {escaped(script)}"}[
        shell
    ]


def escaped(script):
    return '"' + script.replace('"', '\\"') + '"'


def plain_words(script):
    """The words of letters alone that stand outside any quotes and brackets."""
    hidden = re.sub(r"""'[^']*'|"[^"]*"|\(.*\)|\{.*\}""", lambda found: "?" * len(found[0]), script)
    words = re.finditer(r"(?<!\S)[A-Za-z]{2,}(?!\S)", hidden)
    return [word for word in words if word[0].lower() not in KEYWORDS]


def with_word_respelt(shell, script, chance):
    if not (words := plain_words(script)):
        return script
    word = chance.choice(words)
    cut, name = chance.randrange(1, len(word[0])), f"v{len(script)}"
    start, end, call = word[0][:cut], word[0][cut:], "& " if re.search(r"(^|[;|] ?)$", script[: word.start()]) else ""
    before, new = chance.choice(
        {
            "sh": [
                ("", f"{start}''{end}"),
                ("", f"'{start}'{end}"),
                ("", f"{start}\\{end}"),
                ("", f"{start}$@{end}"),
                ("", f"$'\\x{ord(start[0]):x}'{word[0][1:]}"),
                ("", f"$(echo {word[0]})"),
                (f"{name}={start}; ", f"${{{name}}}{end}"),
            ],
            "cmd": [
                ("", f"{start}^{end}"),
                ("", f'{start}""{end}'),
                ("", word[0].swapcase()),
                (f"set {name}={start}&& ", f"%{name}%{end}"),
                (f"set {name}=xx{word[0]}&& ", f"!{name}:~2!"),
            ],
            "powershell": [
                ("", f"{start}`{end.upper()}"),
                ("", word[0].swapcase()),
                ("", f"{call}('{start}'+'{end}')"),
                ("", f"{call}('{{1}}{{0}}' -f '{end}','{start}')"),
                (f"${name}='{word[0]}'; ", f"{call}${name}"),
            ],
        }[shell]
    )
    return before + script[: word.start()] + new + script[word.end() :]


def respelt(shell, script, chance):
    """A process's command line that does what the script does."""
    for _ in range(chance.randrange(3)):
        script = with_word_respelt(shell, script, chance)
    if chance.random() < 0.3 and not re.search("""['"]""", script):
        script = re.sub(r"(?<=\w) (?=[\w/-])", "${IFS}" if shell == "sh" and "for " not in script else "   ", script)
    if chance.random() < 0.3:
        script = re.sub(
            r"(?<=[a-z]{2})/(?=\w)" if shell == "sh" else r"(?<=\w)\\(?=\w)", lambda one: one[0] * 2, script
        )
    other, separator = {"sh": ("true", "; "), "cmd": ("cls", " & "), "powershell": ("cls", "; ")}[shell]
    padding = (other + separator) * chance.choice([0, 0, 1, 40])
    script = padding + script + chance.choice(["", separator + other])
    # Fewer than six letters of script give base64 that is too short to tell from a word.
    encoded = base64.b64encode(script.ljust(6).encode("utf-16-le" if shell == "powershell" else "utf-8")).decode()
    line = started(shell, script)
    return chance.choice(
        {
            "sh": [
                line,
                f"sudo -u root {line}",
                f"nohup /usr/bin/ba{line}",
                f'sh -c "echo {encoded} | base64 -d | sh"',
            ],
            "cmd": [line, line.replace("cmd /c", r"C:\Windows\System32\CMD.EXE /Q /D /C", 1)],
            "powershell": [
                line,
                f"powershell -NoProfile -e {encoded}",
                f"cmd /c start /b powershell.exe -enc {encoded}",
            ],
        }[shell]
    )


EXAMPLES = [
    (one.name, *script)
    for one in all_indicators().values()
    if isinstance(one.example, str) and all(clause.keys() <= ABOUT_TEXT for clause in one.when[:1])
    for script in scripts_of(one)
]


def test_most_indicators_of_commands_have_an_example_to_respell():
    of_commands = [one for one in all_indicators().values() if one.when[0].keys() <= ABOUT_TEXT]
    assert len({name for name, *_ in EXAMPLES}) > 0.8 * len(of_commands)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_an_example_shows_its_indicator_however_it_is_spelt(seed):
    chance = random.Random(seed)
    lines = [(name, respelt(shell, script, chance)) for name, shell, script in EXAMPLES]
    assert [(name, line) for name, line in lines if name not in signs_of(line)] == []


def test_the_quick_way_to_match_one_program_gives_what_a_full_reading_does():
    chance = random.Random(1)
    examples = [one.example for one in all_indicators().values() if isinstance(one.example, str)]
    words = [word for example in examples for word in WORD.findall(example)]
    for example in examples * 4:
        own = WORD.findall(example)
        own.insert(chance.randrange(len(own) + 1), chance.choice(["", *chance.sample(words, 2)]))
        line = " ".join(own).strip()
        by_reading = {one.name for one in bundled_matcher().in_code(line)}
        assert signs_of(line, image="") == by_reading, line
