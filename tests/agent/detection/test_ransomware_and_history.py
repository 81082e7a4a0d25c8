"""The shipped ransomware model at a site that it has watched for some days."""

import pytest

from agent.detection.case import Case
from agent.detection.pipeline import Pipeline
from feature_spec.reading.batch import Batch
from tests.support.history import SYSTEM, daily, day_on
from tests.support.pipeline import models

DOWNLOADED, INSTALLED = "C:\\Users\\ann\\Downloads\\tool.exe", "C:\\Program Files\\Backup\\backup.exe"


def overwrite(story, job, count):
    for path in story.documents(count):
        story.act(job, "file_write", path)


def overwrite_in_a_loop(story, job, count):
    for path in story.documents(count):
        story.act(story.start(f"{SYSTEM}xcopy.exe", parent=job), "file_write", path)


def seal_copies(story, job, count):
    for path in story.documents(count, "Backup"):
        story.act(job, "file_create", f"{path}.sealed")


def unpack(story, job, count):
    for number, path in enumerate(story.documents(count, "Project")):
        story.act(job, "file_create", path)
        story.act(job, "file_create", story.path("Project", number, "README.md"))


def install(story, job, count):
    for number in range(count):
        story.act(job, "file_create", f"C:\\Program Files\\App\\{number}\\readme.txt")
    for number in range(count):
        story.act(job, "file_create", f"C:\\Program Files\\App\\{number}\\part{number}.dll")
        story.act(job, "file_write", f"C:\\Program Files\\App\\manual{number}.pdf")


def encrypt(story, job, count):
    for path in story.documents(count):
        story.act(job, "file_rename", path, f"{path}.vq7lock")


def overwrite_without_a_way_back(story, job, count):
    story.start(f"{SYSTEM}vssadmin.exe", "delete shadows /all", job)
    overwrite(story, job, count)


def done(steps, image, day, count):
    story = day_on(day, minute=5)
    steps(story, story.start(image), count)
    return story.events


def cases_after(days, steps, image, nights=0, count=48, earlier=()):
    """On the day after so many. On the last `nights` of them, the program did the same."""
    pipeline = Pipeline(models())
    pipeline.run(Batch([*daily(range(days), "edit"), *earlier]))
    for day in range(days - nights, days):
        pipeline.run(Batch(done(steps, image, day, count)))
    cases = pipeline.run(Batch(done(steps, image, days, count))).cases
    return [one for one in cases if isinstance(one, Case) and one.detector == "ransomware" and one.why != "audit"]


def alerts(cases):
    return [case for case in cases if case.level == "alert"]


def verdict(cases):
    return "alert" if alerts(cases) else "question" if cases else "quiet"


DOUBTFUL = [overwrite, overwrite_in_a_loop, seal_copies]


@pytest.mark.slow
@pytest.mark.parametrize("image", [INSTALLED, DOWNLOADED])
@pytest.mark.parametrize("steps", DOUBTFUL)
def test_a_job_that_has_run_nightly_for_weeks_is_no_longer_asked_about(steps, image):
    assert verdict(cases_after(0, steps, image)) == "question"
    assert verdict(cases_after(14, steps, image, nights=14)) == "quiet"


@pytest.mark.parametrize("steps", DOUBTFUL)
def test_doubtful_work_by_a_program_never_seen_in_a_month_alerts_for_being_rare(steps):
    found = alerts(cases_after(30, steps, DOWNLOADED))
    assert {case.why for case in found} == {"rare"}
    assert "history.days" in dict(found[0].pushes)


@pytest.mark.parametrize("image", [INSTALLED, f"{SYSTEM}robocopy.exe"])
@pytest.mark.parametrize("steps", DOUBTFUL)
def test_the_first_night_of_an_installed_program_stays_a_question(steps, image):
    assert verdict(cases_after(60, steps, image)) == "question"


@pytest.mark.parametrize("image", ["System", "tool.exe", ""])
def test_a_program_whose_folder_is_not_logged_is_not_taken_for_a_downloaded_one(image):
    assert verdict(cases_after(60, overwrite, image)) == "question"


def test_a_downloaded_program_that_the_site_often_runs_is_no_stranger():
    earlier = [day_on(day).start(DOWNLOADED) for day in range(0, 60, 6)]
    assert not alerts(cases_after(60, overwrite, DOWNLOADED, earlier=earlier))


def test_a_trial_on_the_night_before_does_not_make_an_intruder_usual():
    assert alerts(cases_after(60, overwrite, DOWNLOADED, nights=1))


@pytest.mark.parametrize("image", [DOWNLOADED, INSTALLED])
@pytest.mark.parametrize("steps", [unpack, install])
def test_a_first_checkout_or_installer_does_not_alert_after_months(steps, image):
    assert not alerts(cases_after(120, steps, image))


@pytest.mark.parametrize("steps", [encrypt, overwrite_without_a_way_back])
def test_evidence_alerts_as_soon_and_as_surely_whatever_the_history(steps):
    def first_alert(days, nights):
        case = alerts(cases_after(days, steps, INSTALLED, nights))[0]
        return case.why, case.score, case.snapshot.events

    assert first_alert(0, 0) == first_alert(20, 0) == first_alert(20, 20)


def test_each_week_of_history_takes_fewer_documents_for_an_alert():
    assert not alerts(cases_after(2, overwrite, DOWNLOADED, count=400))
    firsts = [alerts(cases_after(days, overwrite, DOWNLOADED, count=400))[0] for days in (7, 10, 14, 21, 30, 60)]
    counts = [case.snapshot.facts["documents_written_over"] for case in firsts]
    assert counts == sorted(set(counts), reverse=True)


def test_the_policies_are_not_told_whether_there_is_evidence():
    manifest = models()["ransomware"].manifest
    assert set(manifest.features) - set(manifest.policy_inputs) == {"evidence"}
