import pytest

from feature_spec.formats.sandbox.configurations import configuration_of
from feature_spec.overview import Configuration
from tests.support.pipeline import decode
from tests.support.runs import TEMP, Run


@pytest.mark.parametrize(
    ("settings", "servers"),
    [
        ({"C2": "A.example:587, 198.51.100.7:8080"}, ["a.example:587", "198.51.100.7:8080"]),
        ({"C2 (2)": [["a.example:443", "b.example"]]}, ["a.example:443", "b.example"]),
        ({"address": [["198.51.100.7", 443]]}, ["198.51.100.7:443"]),
        ({"CNCs": ["hxxps://a[.]example/in.php", "tcp://b.example:81"]}, ["https://a.example/in.php", "b.example:81"]),
        ({"C2Server": "a.example,/load"}, ["a.example"]),
        ({"Control": "a.example:2404:1|b.example:2404:0"}, ["a.example:2404", "b.example:2404"]),
        ({"raw": {"Hosts": [{"name": "a.example"}]}}, ["a.example"]),
        ({"C2": "www.a.example/x7/", "Decoy C2": ["b.example"]}, ["http://www.a.example/x7/"]),
        ({"URL": "ftp://bob:hunter2@a.example/"}, ["ftp://a.example/"]),
        ({"Strings": ["http://a.example/"], "Version": "1.0.0.7", "Email": "a@b.example"}, []),
        ({"Server": ["client.exe", "gate.php", "null", "0.5.7", 7, None], "HostHeader": "a.example"}, []),
    ],
)
def test_servers_are_found_under_the_names_that_parsers_give_them(settings, servers):
    assert list(configuration_of("Vq7", settings).servers) == servers


SETTINGS = {"C2": ["gate.vq7.example:443", "127.0.0.1:80"]}


@pytest.mark.parametrize(
    "more",
    [
        {"CAPE": {"configs": [{"Vq7": SETTINGS, "_associated_config_hashes": [{"md5": "0"}]}]}},
        {"CAPE": [{"cape_name": "Vq7", "cape_config": SETTINGS}, {"cape_name": ""}]},
        {"metadata": {"cfgextr": [{"family": "Vq7", "cnc": SETTINGS["C2"]}]}},
    ],
)
def test_a_report_with_a_configuration_is_not_released(more):
    run = Run(malscore=1, malstatus="Clean", **more)
    run.start().write(f"{TEMP}\\a.txt")
    summary = run.summary
    assert (summary.verdict, summary.families) == ("unsure", ("Vq7",))
    assert summary.configurations == [Configuration("Vq7", tuple(SETTINGS["C2"]))]
    assert [(one.value, one.detail) for one in summary.observables] == [
        ("gate.vq7.example", "port 443, in the configuration of Vq7")
    ]
    assert summary.sandbox_reasons == summary.reasons
    small = run.report
    run.more["strings"] = ["a" * 1000] * 5000
    assert decode(run.bytes()).reports == [small]


def test_a_configuration_is_kept_where_the_sample_never_ran():
    summary = Run(CAPE={"configs": [{"Vq7": SETTINGS}]}).summary
    assert (summary.verdict, [one.value for one in summary.observables]) == ("inconclusive", ["gate.vq7.example"])


@pytest.mark.parametrize(("kind", "verdict"), [("Vq7 Payload: 32-bit DLL", "unsure"), ("Unpacked PE Image", "quiet")])
def test_a_payload_that_cape_knows_names_the_family(kind, verdict):
    run = Run(malscore=1, CAPE={"payloads": [{"cape_type": kind}], "configs": []})
    run.start()
    assert run.summary.verdict == verdict
