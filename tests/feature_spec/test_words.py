import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from feature_spec.text.words import MAX_WORDS
from tests.support.stories import Story


def words_of(story, user="CORP\\ann.lee"):
    story.events[0].user = user
    return load_spec("intrusion").words(ProcessTable(["intrusion"]).observe(story.events)[-1])


def started(arguments, image="C:\\Tools\\job.exe", host="fileserver.corp.example"):
    story = Story(host)
    story.start(image, arguments)
    return story


def test_the_program_parent_arguments_and_what_it_touched_are_words():
    story = started("--sync /v D:\\out\\report.csv")
    story.act(story.events[0], "file_create", "C:\\Windows\\Tasks\\run.ps1")
    story.act(story.events[0], "registry_set", "HKCU\\Software\\Vendor\\Startup", "1")
    story.act(story.events[0], "dns_query", "eu.cdn.vendor.test")
    story.act(story.events[0], "network_connect", "10.1.2.3", "445")
    words = words_of(story)
    assert words[:4] == [
        "program:job",
        "started:explorer > job",
        "outline:job --sync /v",
        "shape:job --sync /v d out report .csv",
    ]
    assert {"parent:explorer", "folder:c tools", "word:--sync", "pair:job --sync", "word:.csv"} < set(words)
    assert {"wrote:.ps1", "set:startup", "contacted:vendor test", "contacted:<intranet>", "contacted:port 445"} < set(
        words
    )


def test_an_encoded_script_gives_its_own_words_and_no_secret():
    script = base64.b64encode("Get-Process; net user bob hunter2 /add".encode("utf-16-le")).decode()
    words = words_of(started(f"-enc {script}", "C:\\Windows\\powershell.exe"))
    assert {"word:get-process", "word:/add"} < set(words)
    assert not any("hunter" in word or script[:20].lower() in word for word in words)


@pytest.mark.parametrize(
    "arguments",
    [
        "C:\\Users\\{user}\\a.txt",
        '"C:\\Users\\{user} Smith\\a.txt"',
        "/home/{user}/a.txt",
        "\\\\{machine}\\share\\a.txt",
        "{user}@{machine}:/srv",
        "https://{machine}.example.org/a",
        "http://{machine}/a",
    ],
)
def test_other_peoples_and_machines_names_are_no_words(arguments):
    first, second = (words_of(started(arguments.format(user=one, machine=one))) for one in ("zofia", "quentin"))
    assert first == second


def test_its_own_host_and_user_are_no_words_wherever_they_stand():
    story = started("--node FILESERVER --owner ann.lee CORP\\lee /fileserver x.corp", "C:\\ann\\fileserver.exe")
    story.act(story.events[0], "dns_query", "dc.corp.example")
    assert not any(name in word for word in words_of(story) for name in ("fileserver", "ann", "lee", "corp"))


@given(st.integers(0, 10**12), st.uuids(), st.ip_addresses(network="10.0.0.0/8"), st.integers(1000, 99999))
def test_numbers_ids_and_addresses_differ_without_changing_the_words(number, guid, address, temporary):
    assert words_of(started(f"{number} {{{guid}}} {address} tmp{temporary}.dat")) == words_of(
        started("7 {00000000-0000-0000-0000-000000000000} 10.0.0.1 tmp1234.dat")
    )


def test_a_huge_command_has_a_bounded_number_of_words():
    letters = "abcdefghijklmnopqrstuvwxyz"
    assert len(words_of(started(" ".join(a + b for a in letters for b in letters)))) <= 2 * MAX_WORDS + 10
