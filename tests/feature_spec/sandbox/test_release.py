"""`quiet` releases a sample, so one that installs no product gets none of an administrator's leeway."""

import pytest

from tests.support.anyrun_tasks import Task
from tests.support.runs import ROAMING, SAMPLE, SYSTEM, TEMP

SERVICE_KEY = "HKEY_LOCAL_MACHINE\\SYSTEM\\CurrentControlSet\\Services\\zq"


@pytest.mark.parametrize("drop", [f"{TEMP}\\zq.exe", f"{ROAMING}\\Zq\\update.exe", f"{TEMP}\\zq.tmp"])
@pytest.mark.parametrize("deleter", ["itself", "drop", "shell"])
def test_dropping_running_and_being_deleted(run, drop, deleter):
    sample = run.start().write(drop, "MZ")
    child = sample.start(drop)
    assert run.summary.verdict == "quiet"
    if deleter == "shell":
        sample.start(f"{SYSTEM}\\cmd.exe", f'/c del /q "{SAMPLE}"', watched=False)
    else:
        (sample if deleter == "itself" else child).delete(SAMPLE)
    assert run.summary.verdict != "quiet"


def test_the_same_with_a_copy_of_itself(run):
    run.start().copy(SAMPLE, f"{TEMP}\\zq.exe").start(f"{TEMP}\\zq.exe").delete(SAMPLE)
    assert run.summary.verdict != "quiet"


@pytest.mark.parametrize(("deleted", "is_quiet"), [("sample.exe", False), (f"{TEMP}\\zq.exe", True)])
def test_the_same_where_only_a_command_tells(deleted, is_quiet):
    task = Task()
    sample = task.start().write(f"{TEMP}\\zq.exe", type="executable")
    sample.start(f"{TEMP}\\zq.exe")
    sample.start(f"{SYSTEM}\\cmd.exe", f"/c erase {deleted}")
    assert (task.summary.verdict == "quiet") == is_quiet


@pytest.mark.parametrize("path", [f"{TEMP}\\zq.sys", f"{SYSTEM}\\drivers\\zq.sys", "C:\\Program Files\\Zq\\zq.exe"])
@pytest.mark.parametrize("by", ["call", "key"])
def test_installing_a_driver_or_a_service(run, path, by):
    sample = run.start().write(path, "MZ")
    if by == "call":
        sample.call("CreateServiceW", ServiceName="zq", BinaryPathName=path)
    else:
        sample.set_value(f"{SERVICE_KEY}\\ImagePath", f"\\??\\{path}")
    assert run.summary.verdict != "quiet"


def test_a_driver_that_windows_registers_for_the_sample():
    task = Task()
    task.start().write(f"{TEMP}\\zq.sys", type="executable")
    task.start(f"{SYSTEM}\\services.exe").set_value(SERVICE_KEY, "ImagePath", f"\\??\\{TEMP}\\zq.sys")
    assert task.summary.verdict != "quiet"


@pytest.mark.parametrize("drop", ["C:\\Program Files\\Zq\\zq.exe", f"{TEMP}\\setup.exe"])
def test_neither_a_folder_nor_a_name_makes_an_installer(run, drop):
    child = run.start().write(drop, "MZ").start(drop)
    child.start(f"{SYSTEM}\\netsh.exe", "advfirewall firewall add rule name=Zq dir=in action=allow")
    assert run.summary.verdict != "quiet"
