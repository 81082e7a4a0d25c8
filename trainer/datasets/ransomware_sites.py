"""Places file work at a site with a past. The earlier days go through the real `History`, which gives the facts."""

import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from feature_spec.day import DAY_SECONDS, day_of
from feature_spec.history.habits import Habit, habits_of, start_of
from feature_spec.history.history import History
from feature_spec.process import Snapshot

LOOSE_PROGRAM, INTERPRETER = "/home/ann/Downloads/tool", "/usr/bin/python3"

# What any host starts each day, so that the day counts as watched.
_DAILY = (Habit("", "", "/usr/sbin/cron", ""), Habit("", "", "c:\\windows\\system32\\svchost.exe", ""))
_MOST_OTHER_JOBS = 4

# The snapshots of one process, or of several.
Work = Sequence[Snapshot]


class Past(NamedTuple):
    """What a site has seen before some work."""

    days: int
    # On so many of those days it saw the same work, and on so many its programs ran for something else.
    nights: int = 0
    program_days: int = 0
    # The same work was spread over so many hosts.
    hosts: int = 1
    # The program that does the work, if not the recorded one.
    image: str = ""


def placed(work: Work, past: Past, chance: random.Random, other_jobs: Sequence[Work] = ()) -> list[Snapshot]:
    """Copies of the snapshots, with what that past says of them. A few of `other_jobs` have run at the site too."""
    today = day_of(min((one.time for one in work), default=0))
    work = [replace(one, who=replace(one.who, image=past.image or one.who.image)) for one in work]
    history, days = History(), range(today - past.days, today)
    for day in days:
        for habit in _DAILY:
            history.add(habit, day)
    for day in chance.sample(days, past.program_days):
        for habit in dict.fromkeys(map(start_of, with_habits(work))):
            history.add(habit, day)
    for job in chance.sample(other_jobs, chance.randint(0, min(len(other_jobs), _MOST_OTHER_JOBS))):
        _repeat(history, job, chance.sample(days, round(past.days * chance.random() ** 3)), 1)
    _repeat(history, work, chance.sample(days, past.nights), past.hosts)
    copies = [replace(one, facts=dict(one.facts)) for one in work]
    history.take(copies)
    return copies


def with_habits(work: Work) -> list[Snapshot]:
    """The fewest snapshots that show a history all it would count: each process's last with each kind of news."""
    return [one for one in {(one.who.id, one.news): one for one in work}.values() if habits_of(one)]


def _repeat(history: History, work: Work, days: Iterable[int], hosts: int) -> None:
    work = with_habits(work)
    for number, day in enumerate(days):
        suffix = str(number % hosts or "")
        history.take(
            replace(one, host=one.host + suffix, time=day * DAY_SECONDS, facts=dict(one.facts)) for one in work
        )


def past_of_ordinary_work(chance: random.Random, may_be_loose: bool = False) -> Past:
    """A job on its first night, on one of its first few, or after most nights. An old job may run from anywhere."""
    days = _days(chance)
    nights = chance.choice([0, 0, chance.randint(0, days), chance.randint(days // 2, days)])
    image = LOOSE_PROGRAM if (may_be_loose or nights > days / 2 > 5) and chance.random() < 0.3 else ""
    program_days = 0 if image else chance.choice([0, chance.randint(0, days), days])
    return Past(days, nights, program_days, chance.choice([1, 1, 3, 20]), image)


def past_of_attack(chance: random.Random) -> Past:
    """By a program that the site has never run, or by a usual interpreter. The intruder may have had a trial."""
    days = _days(chance)
    nights = min(days, chance.choice([0, 0, 0, 0, 1, 2]))
    if chance.random() < 0.5:
        return Past(days, nights, image=LOOSE_PROGRAM)
    return Past(days, nights, chance.choice([0, chance.randint(0, days), days]), image=INTERPRETER)


def _days(chance: random.Random) -> int:
    return chance.randint(*chance.choice([(1, 7), (8, 40), (20, 180)]))
