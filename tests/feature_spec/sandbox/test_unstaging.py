"""A sample's name, folder and launch are no words."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from tests.support.runs import HOME, ROAMING, RUN_KEY, SYSTEM, TEMP, Run

CMD, POWERSHELL = f"{SYSTEM}\\cmd.exe", f"{SYSTEM}\\WindowsPowerShell\\v1.0\\powershell.exe"
NO_WORDS = {"none:", "job:", "pairs:"}


def directly(run, path):
    return run.start(path)


def from_the_desktop(run, path):
    return run.start(path, "/quiet", run.resident().pid)


def through_cmd(run, path):
    return run.start(CMD, f'/c start /wait "" "{path}"').start(path)


def from_an_archive(run, path):
    run.name = "parcel.zip"
    return run.start("C:\\Program Files\\WinRAR\\WinRAR.exe", f'"{TEMP}\\parcel.zip"').start(path)


def renamed(run, path):
    run.name = "upload-7"
    return run.start(path)


def as_a_library(run, path):
    return run.start(f"{SYSTEM}\\rundll32.exe", f'"{path}",#1')


def as_a_script(run, path):
    host = run.start(POWERSHELL, f'-NoProfile -ExecutionPolicy bypass -File "{path}"')
    return host.write(f"{TEMP}\\__PSScriptPolicyTest_k2.ps1")


def as_a_document(run, path):
    return run.start("C:\\Program Files\\Office\\WINWORD.EXE", f'/n "{path}" /o ""')


LAUNCHES = {
    directly: "exe",
    from_the_desktop: "exe",
    through_cmd: "exe",
    from_an_archive: "exe",
    renamed: "exe",
    as_a_library: "dll",
    as_a_script: "ps1",
    as_a_document: "docm",
}


def words_by_process(run, spec="intrusion"):
    _, last = ProcessTable([spec]).observe_report(run.report)
    found = (load_spec(spec).words(snapshot) for snapshot in last)
    return sorted(words for words in found if set(words) - NO_WORDS)


def busy_sample(launch, folder, stem):
    name = f"{stem}.{LAUNCHES[launch]}"
    run, path = Run(name=name), f"{folder}\\{name}"
    sample = launch(run, path).write(f"{folder}\\{stem}.log").copy(path, f"{ROAMING}\\{name}")
    sample.set_value(f"{RUN_KEY}\\{stem}", path)
    sample.start(CMD, f'/c cd "{folder}" & taskkill /im "{name}" & del "{path}"').start(f"{SYSTEM}\\ping.exe", "-n 3")
    sample.write(f"{folder}\\helper.exe", "MZ").start(f"{folder}\\helper.exe", f'--after "{path}"')
    return run


@given(
    st.sampled_from(list(LAUNCHES)),
    st.sampled_from([TEMP, f"{HOME}\\Desktop", f"{HOME}\\Downloads", "C:\\analysis", "C:\\tmpk3v9"]),
    st.from_regex(r"[a-z]{2}[0-9][a-z0-9]{2,9}([ _-]q[a-z]{3})?", fullmatch=True),
)
@example(directly, TEMP, "20001")
@example(through_cmd, TEMP, "Invoice (1) März")
@example(renamed, TEMP, "5a" * 32)
def test_what_a_sample_does_has_the_same_words_however_it_was_named_placed_and_launched(launch, folder, stem):
    assert words_by_process(busy_sample(launch, folder, stem)) == words_by_process(busy_sample(directly, TEMP, "plain"))


def test_what_it_does_is_still_words():
    words = {word for each in words_by_process(busy_sample(through_cmd, TEMP, "plain")) for word in each}
    assert {"word:taskkill", "pair:del <sample>", "program:helper", "started:cmd > ping", "set:run"} < words
    assert not any(part in word for word in words for part in ("plain", "temp", "start ", "wait"))


@pytest.mark.parametrize("spec", ["intrusion", "ransomware"])
@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_sample_that_does_nothing_has_no_words(run, launch, spec):
    run.name = f"20001.{LAUNCHES[launch]}"
    launch(run, f"{TEMP}\\{run.name}")
    assert words_by_process(run, spec) == []


def test_the_arguments_that_a_sample_gives_itself_are_words(run):
    run.name = "longer name.exe"
    run.start(f"{TEMP}\\{run.name}").start(f"{TEMP}\\LONGER~1.EXE", "--stage two")
    (words,) = words_by_process(run)
    assert {word for word in words if word.startswith(("word:", "program:", "folder:"))} == {"word:--stage", "word:two"}


def test_a_command_that_windows_runs_for_the_sample_does_not_name_it(run):
    run.name = "invoice.exe"
    run.start(f"{TEMP}\\invoice.exe")
    run.start(CMD, f"/c del {TEMP}\\invoice.exe", run.resident("wmiprvse.exe").pid)
    (words,) = words_by_process(run)
    assert "shape:cmd /c del <sample>" in words


def test_a_name_takes_no_option_address_or_program_of_the_guest_with_it(run):
    run.name = "c.exe"
    run.start(f"{TEMP}\\c.exe").start(CMD, "/c type C:\\a.c")
    assert "shape:cmd /c type c a .c" in words_by_process(run)[0]
    other = Run(name="cmd.exe")
    other.start(f"{TEMP}\\cmd.exe").start(CMD, "/c ver")
    assert "program:cmd" in words_by_process(other)[0]


def test_a_url_and_its_browser_are_no_words():
    run, browser = Run(), "C:\\Program Files\\Mozilla Firefox\\firefox.exe"
    run.more["target"] = {"category": "url", "url": "http://www.parcel.example/track"}
    first = run.start(browser, "http://www.parcel.example/track").call("getaddrinfo", NodeName="www.parcel.example")
    first.call("getaddrinfo", NodeName="cdn.other.example").start(browser, "-contentproc -childID 1")
    assert [set(words) - NO_WORDS for words in words_by_process(run)] == [{"contacted:other example"}]
