"""Real projects' file lists as checkouts. They are of Debian 12's source packages, so apt needs a `deb-src` line."""

import random
import subprocess
import tarfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from feature_spec.event import Event, base_name

DOWNLOADS = Path("build/checkouts")
# No model is trained on these.
KEPT_OUT = (
    "elixir-lang",
    "emscripten",
    "fish",
    "gnupg2",
    "meson",
    "nim",
    "ocaml",
    "pandoc",
    "python-cryptography",
    "restic",
    "vim",
    "wordpress",
)


def file_list(package: str) -> list[str]:
    """The paths in a package's upstream archive, without its top folder. Nothing is unpacked."""
    pattern = f"{package}_*.orig.tar.*[z2]"
    if not any(DOWNLOADS.glob(pattern)):
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
        download = ["apt-get", "source", "-qq", "--download-only", "--tar-only", package]
        if subprocess.run(download, cwd=DOWNLOADS, check=False).returncode:
            raise SystemExit(
                f"the source of {package} could not be downloaded; apt needs a `deb-src` line for Debian 12"
            )
    with tarfile.open(max(DOWNLOADS.glob(pattern)), "r|*") as archive:
        return [member.name.partition("/")[2] for member in archive if member.isfile()]


def _repeated_names_first(paths: list[str]) -> list[str]:
    times = Counter(map(base_name, paths))
    return sorted(paths, key=lambda path: (-times[base_name(path)], base_name(path), path))


ORDERS: dict[str, Callable[[list[str]], list[str]]] = {
    "git's": sorted,
    "shuffled": lambda paths: random.Random(0).sample(paths, len(paths)),
    "read-mes first": lambda paths: sorted(paths, key=lambda path: ("readme" not in base_name(path).lower(), path)),
    "repeated names first": _repeated_names_first,
    "most extensions first": lambda paths: sorted(paths, key=lambda path: (-base_name(path).count("."), path)),
}


# A tool that is known by its name and folder, any other installed program, and one that nobody knows.
PROGRAMS = ("/usr/bin/git", "/opt/vendor/bin/fetch", "/home/ann/Downloads/unpack")


def checkout(paths: list[str], image: str) -> list[Event]:
    """One process creates the files, and nothing else: not even a `.git` folder speaks for it."""
    steps = [
        ("process_start", ""),
        *(("file_create", f"/home/ann/project/{path}") for path in paths),
        ("process_exit", ""),
    ]
    return [Event(kind, place / 200, "desk", "git", 7, image, target) for place, (kind, target) in enumerate(steps)]
