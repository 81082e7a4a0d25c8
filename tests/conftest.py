"""No test may depend on the machine's speed.

Watch a folder through `Watched`, whose clock moves only with the work done, and lift a daemon's time limits with
`Agent.with_limits`. `command` calls a command inside the test's process, and `installed` starts it as its own.
"""

import gc
import os
import shutil
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from hypothesis import HealthCheck, settings

from tests.support.running import CHECKOUT, PATIENCE, Agent, Mosquitto

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# `make quick` leaves out the tests that use these, those in these folders, and those that are marked `slow` by hand.
SLOW_FIXTURES = {"broker", "browser", "new_agent", "public_data"}
SLOW_FOLDERS = {"end_to_end", "released", "trainer"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        folder = item.path.relative_to(CHECKOUT / "tests").parts[0]
        if folder in SLOW_FOLDERS or not SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker("slow")


def pytest_collection_finish():
    """All that has been imported stays to the end, so the garbage collector need not walk it again and again."""
    gc.freeze()


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("VEDETTE_DATA", CHECKOUT / "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set VEDETTE_DATA (see docs/training.md)")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _cache_of_our_own(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def broker(tmp_path):
    """Not started yet, so that a test can configure it first."""
    mosquitto = Mosquitto(tmp_path / "broker")
    yield mosquitto
    mosquitto.close()


@pytest.fixture
def new_agent(tmp_path):
    agents = []

    def make(**config):
        agents.append(Agent(tmp_path / f"agent{len(agents)}", **config))
        return agents[-1]

    yield make
    for agent in agents:
        agent.kill()
    assert not any("Traceback" in agent.log for agent in agents), [agent.log for agent in agents]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        chromium = playwright.chromium.launch(executable_path=program, args=quiet, timeout=PATIENCE * 1000)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """It fails the test if a script does, or if the page breaks its own security policy."""
    page, problems = browser.new_context().new_page(), []
    page.context.set_default_timeout(PATIENCE * 1000)
    # A slow answer is not lost contact, and a live update that happens to come just before a key does not swallow it.
    page.context.add_init_script(
        """AbortSignal.timeout = () => new AbortController().signal;
        addEventListener("load", () => (window.pause = () => {}))"""
    )
    page.on(
        "console", lambda said: said.type == "error" and "Failed to load" not in said.text and problems.append(said)
    )
    page.on("pageerror", lambda error: problems.append(error))
    yield page
    page.context.close()
    assert problems == []
