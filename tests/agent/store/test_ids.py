import pytest

from agent.store import reports
from agent.store.database import Database
from agent.triage.labels.targets import find_target
from agent.triage.samples.summaries import report_named
from feature_spec.errors import InputError
from feature_spec.overview import Overview


@pytest.fixture
def database():
    database = Database(None)
    sample = {"sandbox": "", "name": "", "sha256": "", "link": "", "agent": ""}
    for task in ("task-17", "task-18", "other-1", "tâche-été", "probe~1"):
        record = reports.ReportRecord(task=task, time=1, stored=1, verdict="quiet", score=0, **sample)
        reports.save(database, record, [], Overview(), reports.Grounds())
    return database


@pytest.mark.parametrize("find", [report_named, find_target])
class TestTheStartOfAnId:
    @pytest.mark.parametrize(("start", "task"), [("othe", "other-1"), ("tâche-", "tâche-été"), ("probe", "probe~1")])
    def test_names_it_whatever_character_comes_next(self, database, find, start, task):
        assert find(database, start).task == task

    @pytest.mark.parametrize(("start", "error"), [("task-1", "more than one"), ("oth", "^no "), ("otter", "^no ")])
    def test_is_refused_if_it_is_shared_short_or_unknown(self, database, find, start, error):
        with pytest.raises(InputError, match=error):
            find(database, start)
