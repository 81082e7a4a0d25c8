"""Each reader's speed on the same made-up behaviour, beside bare parsing of the same events as flat JSON."""

from benchmarks.common import print_table  # isort: skip

import time

import orjson

from tests.support.other_shapes import FORMATS, WINDOWS_FORMATS
from tests.support.pipeline import decode
from tests.support.stories import Story


def best_rate(work) -> float:
    rates = []
    for _ in range(3):
        began = time.process_time()
        rates.append(work() / (time.process_time() - began))
    return max(rates)


def main() -> None:
    stories = {windows: Story(windows=windows).encrypt(2500) for windows in (False, True)}
    lines = FORMATS["flat"](stories[True].events).splitlines()
    bare = best_rate(lambda: sum(1 for _ in map(orjson.loads, lines)))
    samples = {name: write(stories[name in WINDOWS_FORMATS].events) for name, write in FORMATS.items()}
    samples["own"] = stories[True].lines()
    rates = ((name, best_rate(lambda data=data: len(decode(data).all_events()))) for name, data in samples.items())
    rows = ((name, f"{round(rate, -3):,.0f}", f"{bare / rate:.0f}") for name, rate in rates)
    print_table(("Format", "Events a CPU second", "Times bare orjson's time"), rows)


if __name__ == "__main__":
    main()
