import pytest

from feature_spec.overview import MAX_OBSERVABLES_OF_A_KIND, MAX_TREE_PROCESSES
from feature_spec.sandbox.publishing import fit_to_publish
from tests.support.runs import HOME, ROAMING, RUN_KEY, SAMPLE, SHA256, SYSTEM, TEMP, documents, implant, report_of


def found(run, *kinds):
    return [(one.value, one.detail) for one in run.report.overview.observables if one.kind in kinds]


def test_they_are_the_samples_and_not_the_guests(run):
    run = implant(run.sandbox)
    answers = [{"type": "A", "data": "198.51.100.7"}]
    names = [{"request": "gate.vq7.example", "answers": answers}, {"request": "updates.vendor.example"}]
    run.more["network"] = {"dns": [*names, {"request": "time.windows.com"}], "hosts": ["8.8.8.8", "20.190.160.2"]}
    assert [(one.kind, one.value, one.detail, one.sha256) for one in run.report.overview.observables] == [
        ("file", f"{ROAMING}\\Vq7\\kdhelp.exe", "program", SHA256),
        ("domain", "gate.vq7.example", "port 80", ""),
        ("address", "203.0.113.9", "port 8443", ""),
        ("address", "198.51.100.7", "", ""),
        ("url", "http://gate.vq7.example/in.php?id=1", "", ""),
        ("mutex", "Global\\vq7-once", "", ""),
        ("persistence", f"{RUN_KEY}\\Vq7", f"{ROAMING}\\Vq7\\kdhelp.exe", ""),
    ]


def test_traffic_that_no_process_owns_counts_only_if_the_sample_could_have_gone_unseen(run):
    sample = run.start()
    run.more["network"] = {"domains": [{"domain": "a.example"}], "hosts": [{"ip": "203.0.113.9"}, {"ip": "10.0.0.1"}]}
    assert found(run, "domain", "address") == []
    sample.start(f"{SYSTEM}\\notepad.exe", watched=False)
    assert found(run, "domain", "address") == [("a.example", ""), ("203.0.113.9", "")]


def test_a_ransom_note_and_the_new_extension_stand_for_the_victims_files(run):
    sample = run.start()
    for path in documents(12):
        note = path.rpartition("\\")[0] + "\\READ-ME.txt"
        sample.call("MoveFileWithProgressW", ExistingFileName=path, NewFileName=f"{path}.Vq7").write(note)
        run.drop(f"{path}.Vq7", kind="data")
        run.drop(note, kind="ASCII text")
    assert found(run, "file", "ransom_note", "extension") == [("READ-ME.txt", "6 folders"), (".Vq7", "12 files")]


def test_nor_are_victims_listed_that_are_no_documents_and_each_get_an_ending_of_their_own(run):
    sample = run.start()
    for number in range(12):
        path = f"C:\\Cache\\{number}\\part.cab"
        sample.call("MoveFileWithProgressW", ExistingFileName=path, NewFileName=f"{path}.{number + 10**70:X}")
        sample.write(f"C:\\Cache\\{number}\\FILES_ARE_LOCKED.HTML")
        run.drop(f"{path}.{number + 10**70:X}", kind="data")
    assert found(run, "file", "ransom_note") == [("FILES_ARE_LOCKED.HTML", "12 folders")]
    assert run.summary.verdict == "alert"


def test_the_hash_of_one_of_windows_own_files_is_never_given(run):
    run.start().copy(f"{SYSTEM}\\certutil.exe", f"{TEMP}\\c.exe").write(SAMPLE, "MZ")
    run.drop(f"{TEMP}\\c.exe")
    run.drop(SAMPLE)
    assert [(one.value, one.sha256) for one in run.report.overview.observables] == [(f"{TEMP}\\c.exe", "")]


def test_services_tasks_and_startup_files(run):
    startup = f"{ROAMING}\\Microsoft\\Windows\\Start Menu\\Programs\\Startup\\kd.lnk"
    sample = run.start().write(startup).call("CreateServiceA", ServiceName="kd", BinaryPathName="C:\\kd.exe")
    sample.call("CoCreateInstance", **{"rclsid" if run.sandbox == "cape" else "clsid": "0F87369F-A4E5-4CFC-BD3E-73E6"})
    run.resident("svchost.exe").write(f"{SYSTEM}\\Tasks\\ByCall").write(f"{SYSTEM}\\Tasks\\Microsoft\\Windows\\Own")
    sample.start(f"{SYSTEM}\\schtasks.exe", '/Create /TN "By Command" /TR "C:\\kd.exe -a" /SC onlogon')
    assert found(run, "persistence") == [
        (startup, ""),
        ("HKEY_LOCAL_MACHINE\\SYSTEM\\CurrentControlSet\\Services\\kd", "C:\\kd.exe"),
        (f"{SYSTEM}\\Tasks\\By Command", "C:\\kd.exe -a"),
        (f"{SYSTEM}\\Tasks\\ByCall", ""),
    ]


def test_secrets_are_masked_and_the_overview_is_bounded(run):
    sample = run.start().request("a.example", "/in?password=hunter2hunter2")
    run.more["debug"] = {"errors": ["could not reach https://ann:hunter2hunter2@b.example/"]}
    for number in range(MAX_TREE_PROCESSES + 9):
        sample.start(f"{SYSTEM}\\net.exe", f"user a{number} hunter2hunter2", watched=False)
        sample.write(f"{HOME}\\{number}.exe")
    overview = run.report.overview
    assert "hunter2" not in repr(overview)
    assert (len(overview.processes), overview.processes_left_out) == (MAX_TREE_PROCESSES, 10)
    assert overview.observables_left_out == MAX_TREE_PROCESSES + 9 - MAX_OBSERVABLES_OF_A_KIND
    assert fit_to_publish(overview) == overview


@pytest.mark.parametrize(
    ("arguments", "servers"),
    [
        ("-a cryptonight -o stratum+tcp://Xmr.Pool.example:45560 -u me@mail.example", [("xmr.pool.example", "45560")]),
        ('--url="pool.example:3333" -o 203.0.113.9:80', [("pool.example", "3333"), ("203.0.113.9", "80")]),
        ("-P stratum1+ssl://0xab.rig@eu.pool.example:5555", [("eu.pool.example", "5555")]),
        ("-o out.txt -g main.py:12 --server 127.0.0.1:8080", []),
    ],
)
def test_a_server_in_a_command_is_listed_though_it_was_never_reached(run, arguments, servers):
    run.start().start(f"{TEMP}\\system.exe", arguments)
    assert found(run, "domain", "address") == [(host, f"port {port}") for host, port in servers]


def test_an_address_keeps_the_names_that_gave_it_and_the_sample_its_hashes(run):
    run.start().request("gate.vq7.example", "/")
    run.more["network"] = {"domains": [{"domain": "gate.vq7.example", "ip": "198.51.100.7"}]}
    run.more["target"] = {"file": {"name": "sample.exe", "sha256": SHA256, "md5": "AB" * 16, "sha1": "no hash"}}
    overview = run.report.overview
    assert [one.domains for one in overview.observables if one.kind == "address"] == [("gate.vq7.example",)]
    assert (overview.md5, overview.sha1) == ("ab" * 16, "")


def test_what_anyrun_calls_whitelisted_is_left_out_but_not_a_page_there_that_it_rates_otherwise():
    rated = {
        "http://vendor.example/a.crl": "whitelisted",
        "http://code.example/": "",
        "http://code.example/x": "unknown",
    }
    network = {
        "httpRequests": [{"process": "p", "url": url, "reputation": said} for url, said in rated.items()],
        "dnsRequests": [{"domain": "Code.example", "ips": ["198.51.100.7"], "reputation": "whitelisted"}],
        "connections": [{"process": "p", "ip": "198.51.100.8", "port": 443, "reputation": "Whitelisted"}],
    }
    processes = [{"uuid": "p", "pid": 4, "image": SAMPLE, "mainProcess": True}]
    analysis = {"uuid": "t", "scores": {"verdict": {"threatLevel": 0}}}
    report = report_of({"status": "done", "analysis": analysis, "processes": processes, "network": network})
    assert [one.value for one in report.overview.observables] == ["http://code.example/x"]
