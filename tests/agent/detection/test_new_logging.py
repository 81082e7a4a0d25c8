"""A site turns on a kind of event that it did not log before."""

from feature_spec.event import Event
from tests.support.history import day_on, registry_work, seen_by, work
from tests.support.pipeline import Bench

MONTH = range(30)


def site_after(days):
    return Bench().feed([event for events in days for event in events])


def seen_at(site, events):
    return seen_by(site.engine.pipeline.history, events)


def test_an_old_habit_that_only_now_shows_never_alerts_and_becomes_usual():
    site = site_after(registry_work(day, is_logged=day >= 30) for day in range(41))
    assert site.findings == []
    seen = seen_at(site, registry_work(41))
    assert (seen.days, seen.act_days, seen.is_usual) == (11, 11, True)


def test_the_same_act_alerts_where_that_kind_has_long_been_logged():
    site = site_after(registry_work(day, value="Colour") for day in MONTH).feed(registry_work(30))
    (finding,) = site.findings
    assert "no host here has done this in 30 days" in str(finding)


def test_a_new_command_keeps_the_whole_history():
    site = site_after(registry_work(day, is_logged=False) for day in MONTH)
    (finding,) = site.feed(registry_work(30, value="Colour", command="service")).findings
    assert "in 30 days" in str(finding)


def test_a_new_program_keeps_the_whole_history_unless_it_may_have_been_running_all_along():
    site, (start, act) = site_after(work(day, "edit") for day in MONTH), registry_work(30)
    assert (seen_at(site, [start, act]).days, seen_at(site, [act]).days) == (30, 0)


def test_a_job_stays_usual():
    site = site_after(work(day, "service") for day in MONTH)
    seen = seen_at(site, [*(events := registry_work(30, value="Colour", command="service")), _connection(events[0])])
    assert (seen.days, seen.is_usual) == (30, True)


def _connection(start):
    return Event("network_connect", start.time + 5, start.host, start.uid, start.pid, start.image, "203.0.113.9", "443")


def test_what_linux_hosts_log_says_nothing_of_windows():
    days = []
    for day in MONTH:
        story = day_on(day, "web", windows=False)
        story.act(story.start("/usr/bin/curl"), "network_connect", "198.51.100.7", "443")
        days += [story.events, registry_work(day, value="Colour")]
    events = registry_work(30, value="Colour")
    events += [_connection(events[0]), *registry_work(30)[1:]]
    assert seen_at(site_after(days), events).days == 0
