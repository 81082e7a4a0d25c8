"""Records the workloads in workloads.yaml. Needs strace, the tools that they name, and pip's and npm's registries."""

import lzma
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import msgspec
import yaml

from trainer.recordings.documents import document_tree
from trainer.recordings.workloads import strace
from trainer.recordings.workloads.index import WORKLOADS, events_path


def fill_home(home: Path) -> None:
    """Put documents and sources into a home folder, for workloads to work on."""
    for seed, tree in enumerate(("Documents", "Projects")):
        for folder, names in document_tree(random.Random(seed), 30, 12).items():
            (home / tree / folder).mkdir(parents=True, exist_ok=True)
            for name in names:
                (home / tree / folder / name.replace(" ", "_")).write_text(name * 20)
    skipped = shutil.ignore_patterns("site-packages", "test", "__pycache__", "lib-dynload", "config-*", "lib2to3")
    shutil.copytree(sysconfig.get_path("stdlib"), home / "stdlib", ignore=skipped)
    shutil.copytree(sysconfig.get_path("include"), home / "headers")


def record(name: str, prepare: str, run: str) -> None:
    """Run one workload under strace, and write its events."""
    with tempfile.TemporaryDirectory() as scratch:
        home, trace = Path(scratch, "home"), Path(scratch, "trace")
        fill_home(home)
        author = {f"GIT_{role}_{key}": "vedette" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
        caches = {"npm_config_cache": f"{home}/.npm", "PIP_CACHE_DIR": f"{home}/.cache/pip"}
        path = f"{sys.base_prefix}/bin:/usr/local/bin:/usr/bin:/bin:{Path(shutil.which('npm') or '').parent}"
        environment = os.environ | author | caches | {"PATH": path}
        subprocess.run(["sh", "-ec", prepare], cwd=home, env=environment, check=True)
        existing = {str(file) for file in home.rglob("*")}
        tracer = ["strace", "-f", "-ttt", "-y", "-z", "-qq", "-s", "200", "--seccomp-bpf", "-e", strace.CALLS]
        command = [*tracer, "-o", str(trace), "/bin/sh", "-ec", run]
        subprocess.run(command, cwd=home, env=environment, check=True, stdout=subprocess.DEVNULL)
        events = list(strace.to_events(trace.read_text(errors="replace"), str(home), existing))
    began = events[0].time
    for event in events:
        event.host, event.time = name, round(1_700_000_000 + event.time - began, 3)
    # A recording says nothing of the machine that it was made on.
    text = msgspec.json.Encoder().encode_lines(events).decode().replace(str(home), "/home/user")
    text = re.sub(rf'{re.escape(str(Path.home()))}/[^" ]*?/(bin|lib)/', r"/usr/\1/", text)
    events_path(name).write_bytes(lzma.compress(text.encode()))
    print(f"{name}: {len(events):,} events", file=sys.stderr)


def main() -> None:
    """Record the workloads named on the command line, or all."""
    for workloads in yaml.safe_load(WORKLOADS.read_text()).values():
        for name, steps in workloads.items():
            if name in sys.argv[1:] or not sys.argv[1:]:
                record(name, steps.get("prepare", ""), steps["run"])


if __name__ == "__main__":
    main()
