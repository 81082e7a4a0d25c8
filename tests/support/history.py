"""Sites with some days of ordinary work behind them."""

from hypothesis import strategies as st

from agent.detection.pipeline import Pipeline
from feature_spec.day import DAY_SECONDS, day_of
from feature_spec.extractors.history import seen_in
from feature_spec.history.habits import habits_of
from tests.support.pipeline import models
from tests.support.stories import BEGAN, Story

FIRST_DAY = day_of(BEGAN)
SYSTEM = "C:\\Windows\\System32\\"
ACTS = {
    "edit": (f"{SYSTEM}notepad.exe", "notes.txt"),
    "service": (f"{SYSTEM}sc.exe", "create Sync binPath= D:\\tools\\sync.exe"),
    "users": (f"{SYSTEM}net.exe", "user"),
    "dump": (f"{SYSTEM}reg.exe", "save HKLM\\SAM C:\\out\\sam.hiv"),
}


def day_on(day, host="desk", windows=True, minute=0):
    return Story(host, windows, BEGAN + day * DAY_SECONDS + 60 * minute)


def work(day, *acts, host="desk", user="LAB\\ann", minute=0):
    """The events of some of `ACTS`."""
    story = day_on(day, host, minute=minute)
    for act in acts:
        story.start(*ACTS[act], user=user)
    return story.events


def registry_work(day, is_logged=True, value="Wallpaper", command=""):
    """A tool that sets a value each day. Setting the wallpaper is a dual-use act."""
    story = day_on(day)
    tool = story.start(*(ACTS[command] if command else ("C:\\Tools\\banner.exe", "")), user="LAB\\ann")
    if is_logged:
        story.act(tool, "registry_set", f"HKU\\S-1-5-21\\Control Panel\\Desktop\\{value}", "C:\\Tools\\a.bmp")
    return story.events


def daily(days, *acts, **where):
    return [event for day in days for event in work(day, *acts, **where)]


def story_of(events):
    story = Story()
    story.events = events
    return story


def lines(events):
    return story_of(events).lines()


# Days may come in any order, as when files are given so.
any_work = st.lists(
    st.tuples(st.integers(0, 5), st.sampled_from(sorted(ACTS)), st.sampled_from(["desk", "srv", "lab"])), max_size=40
).map(lambda done: [work(day, act, host=host, minute=minute)[0] for minute, (day, act, host) in enumerate(done)])


def snapshots_of(events, rules=None):
    table = Pipeline(models(), rules=rules).table
    return table.observe(events)


def seen_by(history, events, rules=None):
    """What a history says of the last of some events that shows a sign. It takes them in."""
    table = Pipeline(models(), rules=rules).table
    snapshots = table.observe(events)
    history.take(snapshots, table.take_logged())
    return seen_in([one for one in snapshots if habits_of(one)][-1].facts)


def contents(history):
    """All that a history holds, whichever bits its days were given."""
    watched = {key: history.calendar.listed(days) for days, keys in history.watched_on() for key in keys}
    return {habit: history.days_of(habit) for habit in history.habits}, watched, sorted(history.calendar.bits)
