import pytest

from tests.support.runs import Run


@pytest.fixture(params=["cape", "cuckoo"])
def run(request):
    return Run(request.param)
