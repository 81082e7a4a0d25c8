import pytest

from tests.support.console import Console


@pytest.fixture
def console(new_agent):
    console = Console(new_agent().start())
    yield console
    console.close()
