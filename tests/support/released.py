"""What earlier releases stored, and what the commands say of it."""

import tarfile

from tests.support.running import CHECKOUT, command, json_lines


def unpacked(release, folder):
    with tarfile.open(CHECKOUT / f"tests/released/{release}.tar.xz") as archive:
        archive.extractall(folder / "stored", filter="data")
    return folder / "stored"


def listed(state, *call):
    return json_lines(command(*call, "--json", "--state", state).stdout)


def host_of(finding):
    return finding["device"].get("hostname") or finding["device"]["uid"]


def by_host(findings):
    return {host_of(finding): finding for finding in findings}


def statuses(findings):
    return {host_of(finding): finding["unmapped"]["status"] for finding in findings}
