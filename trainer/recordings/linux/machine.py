"""A throwaway Debian guest under QEMU, with no network device. Auditing is only ever turned on in there."""

import hashlib
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

_BUILDER = Path(__file__).with_name("build-image.sh")
_RESULTS_BYTES = 2 << 30


def image() -> Path:
    """The folder of the guest's image, which is built on first use and never changed."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "vedette" / f"guest-{hashlib.sha256(_BUILDER.read_bytes()).hexdigest()[:12]}"
    if not (folder / "disk.img").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["bash", _BUILDER, folder], check=True)
    return folder


def run_job(job: Path, results: Path, timeout: float = 3 * 3600) -> None:
    """Boot, run the script `main` of the folder `job` as root, and copy what it leaves in `out` to `results`.

    The job's output is printed as it comes. The guest's console is kept as `console.log`.
    """
    if not all(map(shutil.which, ("qemu-system-x86_64", "mmdebstrap", "mkfs.ext4"))):
        raise SystemExit("error: the guest needs Debian's packages qemu-system-x86, mmdebstrap and e2fsprogs")
    base = image()
    results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        given, taken = Path(scratch, "job.tar"), Path(scratch, "results.tar")
        with tarfile.open(given, "w") as archive:
            archive.add(job, ".")
        with taken.open("wb") as disk:
            disk.truncate(_RESULTS_BYTES)
        options = [
            ("-accel", "tcg"),
            ("-nic", "none"),
            # QEMU's default lacks instructions that NumPy needs.
            ("-cpu", "Nehalem"),
            ("-smp", "1"),
            ("-m", "3G"),
            ("-display", "none"),
            ("-kernel", base / "vmlinuz"),
            ("-initrd", base / "initrd.img"),
            ("-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off"),
            ("-drive", f"file={base / 'disk.img'},format=raw,if=virtio,snapshot=on"),
            ("-drive", f"file={given},format=raw,if=virtio,readonly=on"),
            ("-drive", f"file={taken},format=raw,if=virtio"),
            ("-serial", f"file:{results / 'console.log'}"),
            ("-serial", "stdio"),
        ]
        command = ["qemu-system-x86_64", "-nodefaults", *(str(word) for one in options for word in one)]
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=timeout)
        with tarfile.open(taken, "r:") as archive:
            archive.extractall(results, filter="data")
