"""Which incidents are one campaign, in which order, and what links nothing."""

import random
from itertools import permutations

import pytest

from agent.grouping import grouped
from agent.report.campaign import campaigns_among
from agent.report.files import report_text
from agent.report.overview import overview_of
from agent.store.filters import Filter
from agent.triage.incidents.campaigns import MAX_LINKS
from agent.triage.incidents.summary import summaries
from agent.triage.labels import answers
from feature_spec.event import Report, Sample
from feature_spec.reading.batch import Batch
from tests.support.campaigns import SYSTEM, TEMP, Visit, chain
from tests.support.pipeline import Bench
from tests.support.stories import BEGAN

HOUR, DAY = 3600, 86400
A, B, OUTSIDE, JUMP = "10.0.1.1", "10.0.1.2", "203.0.113.9", "10.0.9.9"


def campaigns(bench):
    """The hosts of each. What was last published of every incident must be what is stored."""
    published = {one["id"]: [link["id"] for link in one["links"]] for one in bench.published("vedette/incidents")}
    assert all(published[one.id] == [link.id for link in one.links] for one in bench.incidents)
    found = grouped((one for one in bench.incidents if one.campaign), lambda one: one.campaign).values()
    return sorted(" ".join(sorted(one.host for one in group)) for group in found)


def picture(bench):
    (campaign,) = campaigns_among(bench.database, bench.incidents)
    return [(stop.above and stop.above.name, stop.name, stop.move and stop.move.how) for stop in campaign.stops]


def on(bench, host):
    return next(one for one in bench.incidents if one.host == host)


@pytest.mark.parametrize("seed", range(4))
def test_each_incident_names_all_the_others_in_the_order_of_the_moves_however_the_logs_arrive(seed):
    visits = chain(4)
    random.Random(seed).shuffle(visits)
    bench = Bench().feed(*visits, Visit("other", 1000).attacks())
    assert campaigns(bench) == ["h0 h1 h2 h3"]
    assert [link.host for link in on(bench, "h2").links] == ["h0", "h1", "h3"]
    found = summaries(bench.database, Filter(search=f"campaign {on(bench, 'h2').campaign[:8]}"))
    assert (len(list(found)), bench.database.damage()) == (4, "")
    assert picture(bench) == [
        (None, OUTSIDE, None),
        (OUTSIDE, "h0", "by remote desktop"),
        *((f"h{n}", f"h{n + 1}", "over the network") for n in range(3)),
    ]


def reaching(how):
    first = Visit("a", address=A).attacks().wait(5 * HOUR)
    if how == "by SMB":
        return first.connects(B, 445)
    if how == "with other credentials":
        first.act(first.last, "logon_elsewhere", "CORP\\adm", computer="b.corp.example")
        return first
    command = {"by wmic.exe": '/node:"B" process call create "cmd /c powershell -enc AAAA"'}[how]
    first.start(SYSTEM + "wmic.exe", command, first.last)
    return first


@pytest.mark.parametrize("how", ["by SMB", "with other credentials", "by wmic.exe"])
def test_a_finding_that_reaches_a_host_just_before_its_incident_is_a_move(how):
    def second(after):
        return Visit("b", 5 * HOUR + after, address=B).attacks()

    assert picture(Bench().feed(second(30), reaching(how))) == [(None, "a", None), ("a", "b", how)]
    assert campaigns(Bench().feed(reaching(how), second(30))) == ["a b"]
    assert campaigns(Bench().feed(reaching(how), second(HOUR), second(-HOUR))) == []


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize(
    ("account", "expected"), [("CORP\\eve", ["a b c"]), ("Eve@corp.example", ["a b c"]), ("CORP\\bob", [])]
)
def test_security_logs_alone_show_a_move_by_a_program_that_is_no_finding(order, account, expected):
    first = Visit("a").attacks().wait(HOUR)
    harmless = first.start(SYSTEM + "mstsc.exe", user=account)
    first.act(harmless, "logon_elsewhere", "CORP\\adm", computer="b.corp.example", address=B, user=account)
    second = Visit("b", HOUR, "CORP\\adm").logs_on(A).wait(HOUR / 2).attacks()
    visits = [first, second, Visit("c", 2 * HOUR).logs_on(B).attacks()]
    assert campaigns(Bench().feed(*(visits[place] for place in order))) == expected


def test_a_logon_may_name_its_computer_and_so_tell_whose_an_address_is():
    visits = Visit("a.corp.example"), Visit("b", 60).logs_on(A, "A"), Visit("c", 120).logs_on(A)
    assert [stop[:2] for stop in picture(Bench().feed(*(one.attacks() for one in visits)))][1:] == [
        ("a.corp.example", "b"),
        ("a.corp.example", "c"),
    ]


def test_a_host_may_show_its_address_only_after_its_finding():
    first = Visit("a").attacks().wait(200)
    first.act(first.running(SYSTEM + "svchost.exe", 77), "network_connect", "10.0.0.53", "53", address=A)
    bench = Bench().feed(first, Visit("b", 300).logs_on(A).attacks())
    assert (campaigns(bench), round(on(bench, "a").last_time - BEGAN)) == (["a b"], 0)


def test_an_address_is_whose_it_was_at_the_time():
    holders = Visit("old", address=A), Visit("new", 5 * HOUR, address=A)
    assert campaigns(Bench().feed(*(one.attacks() for one in (*holders, Visit("b", 6 * HOUR).logs_on(A))))) == ["b new"]
    assert campaigns(Bench().feed(holders[0], Visit("b", 3 * DAY).logs_on(A).attacks())) == []
    visits = Visit("b").logs_on(A, "one"), Visit("c", 9 * DAY).logs_on(A, "two")
    assert campaigns(Bench().feed(*(one.attacks() for one in visits))) == []


def test_one_account_name_or_one_command_on_two_hosts_is_no_move():
    visits = (Visit(host, account="Administrator").logs_on(source).attacks() for host, source in (("a", A), ("b", B)))
    assert campaigns(Bench().feed(*visits)) == []


@pytest.mark.parametrize(
    ("name", "hashes", "expected"),
    [
        ("kiwi64.exe", ("", ""), ["a b"]),
        ("kiwi64.exe", ("md5=1", ""), ["a b"]),
        ("kiwi64.exe", ("imphash=9,md5=1", "imphash=9,md5=2"), []),
        ("update.exe", ("", ""), []),
        ("update.exe", ("md5=1", "md5=1"), ["a b"]),
        ("procdump64.exe", ("md5=1", "md5=1"), []),
    ],
)
def test_a_tool_is_its_hash_or_else_a_telling_name(name, hashes, expected):
    visits = (Visit(host).uses(name, hashes=one) for host, one in zip("ab", hashes, strict=True))
    assert campaigns(Bench().feed(*visits)) == expected


def test_two_incidents_on_one_host_may_be_one_campaign():
    visits = Visit("a").logs_on(OUTSIDE).attacks(), Visit("a", 20 * DAY).logs_on(OUTSIDE).uses("x.exe")
    assert campaigns(Bench().feed(*visits)) == ["a a"]


def test_a_dismissed_incident_links_nothing_until_that_is_undone():
    bench = Bench().feed(*chain(2), Visit("h2", HOUR).logs_on("10.0.1.1").uses("x.exe").connects("192.0.2.7", 443))
    bench.feed(Visit("h3", HOUR).attacks().connects("192.0.2.7", 443))
    whole = on(bench, "h0").campaign
    answer = bench.close(on(bench, "h2").id, "benign")
    assert (campaigns(bench), on(bench, "h0").campaign) == (["h0 h1"], whole)
    answers.undo(bench.database, answer.id)
    assert campaigns(bench) == ["h0 h1 h2 h3"]


def test_a_sandbox_run_is_linked_but_glues_nothing():
    bench = Bench().feed(Visit("a").uses("x.exe", hashes="sha256=aa"), Visit("b").attacks().connects("192.0.2.7", 443))
    run = Visit("task:1").uses("x.exe").connects("192.0.2.7", 443)
    with bench.database.transaction():
        bench.engine.take("box", Batch(reports=[Report(Sample("1", "cape", "x", "aa"), BEGAN, run.events, run.last)]))
        bench.engine.save()
    assert campaigns(bench) == []
    links = {one.host: sorted(link.host for link in one.links) for one in bench.incidents}
    assert links == {"a": ["x"], "b": ["x"], "x": ["a", "b"]}


EVERYBODY = {
    "jump host": [(f"srv{n % 3}", f"adm{n}") for n in range(6)],
    "scanner": [(f"srv{n}", "scan") for n in range(12)],
}


@pytest.mark.parametrize("hub", EVERYBODY)
@pytest.mark.parametrize("order", [1, -1])
def test_a_source_that_everybody_uses_links_nothing_with_no_history(hub, order):
    usual = [Visit(host, 100 + n, account).logs_on(JUMP, "jump") for n, (host, account) in enumerate(EVERYBODY[hub])]
    attacks = [Visit(host, 0, account).logs_on(JUMP, "jump").attacks() for host, account in EVERYBODY[hub][:2]]
    bench = Bench().feed(*[*usual, *attacks, Visit("jump", -60, "CORP\\bob", JUMP).attacks()][::order])
    assert (len(bench.incidents), campaigns(bench)) == (3, [])


def test_an_account_that_was_misused_on_a_jump_host_still_moves_on_from_it():
    usual = [Visit(host, 0, account).logs_on(JUMP) for host, account in EVERYBODY["jump host"]]
    attacks = Visit("jump", 100, address=JUMP).attacks(), Visit("b", 200).logs_on(JUMP).attacks()
    assert campaigns(Bench().feed(*usual, *attacks)) == ["b jump"]


def test_a_few_who_use_a_source_every_day_make_it_a_hub_and_a_sweep_from_a_new_one_does_not():
    bench = Bench().feed(*(Visit("srv", day * DAY + n, f"adm{n}").logs_on(JUMP) for day in range(6) for n in range(3)))
    bench.feed(*(Visit(f"pc{n}", 6 * DAY).logs_on(OUTSIDE) for n in range(12)))
    sources = {"a": JUMP, "b": JUMP, "c": OUTSIDE, "d": OUTSIDE}
    bench.feed(*(Visit(host, 6 * DAY).logs_on(source).attacks() for host, source in sources.items()))
    assert campaigns(bench) == ["c d"]


def test_an_address_that_sprays_four_hosts_and_gets_in_is_no_hub():
    visits = [Visit(host, 60 * n, f"user{n % 3}") for n, host in enumerate("abcd")]
    for visit in visits:
        for number in range(40):
            visit.logs_on(OUTSIDE, why="wrong password", account=f"user{number}")
    bench = Bench().feed(*(visit.logs_on(OUTSIDE).attacks() for visit in visits))
    assert [set(hosts.split()) for hosts in campaigns(bench)] == [set("abcd")]


def test_a_connection_to_a_domain_controller_is_no_move():
    dc = Visit("dc", 30, address=B)
    assert campaigns(Bench().feed(Visit("a").attacks().connects(B, 88).connects(B, 445), dc.attacks())) == []
    dc = Visit("dc", 30, address=B).logs_on("10.0.7.7", how="by Kerberos", account="bob").attacks()
    assert campaigns(Bench().feed(Visit("a").attacks().connects(B, 445), dc)) == []


@pytest.mark.parametrize(
    ("program", "expected"),
    [(SYSTEM + "svchost.exe", []), ("C:\\Program Files\\G\\chrome.exe", []), (TEMP + "a.exe", ["a b"])],
)
def test_a_proxy_or_an_update_server_is_known_by_the_installed_programs_that_use_it(program, expected):
    visits = Visit("a"), Visit("b")
    for visit in visits:
        visit.act(visit.running(program, 77), "network_connect", "10.0.8.8", "8080")
    assert campaigns(Bench().feed(*(one.attacks().connects("10.0.8.8", 8080) for one in visits))) == expected


@pytest.mark.slow
def test_a_large_campaign_names_its_first_incidents_and_a_newcomer_costs_no_more_than_its_own_message():
    def spread(numbers):
        return [Visit(f"h{n}", n).uses("x.exe", hashes="md5=1") for n in numbers]

    bench = Bench().feed(*spread(range(MAX_LINKS + 10)))
    before = len(bench.published("vedette/incidents"))
    assert len(bench.feed(*spread([99])).published("vedette/incidents")) == before + 1
    last = on(bench, "h99")
    assert last.has_more_links and [link.host for link in last.links] == [f"h{n}" for n in range(MAX_LINKS)]
    assert {one.campaign for one in bench.incidents} == {last.campaign}


@pytest.mark.parametrize("as_markdown", [False, True])
def test_a_report_draws_a_campaign_once_and_its_text_stays_text(as_markdown):
    bench = Bench().feed(*chain(2), Visit("h2", HOUR, "<b>```").logs_on("10.0.1.1").attacks())
    text = report_text(bench.database, overview_of(bench.database, Filter()), as_markdown)
    assert text.count("a source with no incident of its own") == (1 if as_markdown else 2)
    assert "3 incidents on 3 hosts" in text and "CORP\\eve · by remote desktop" in text
    assert "````text" in text if as_markdown else "<b>```" not in text
