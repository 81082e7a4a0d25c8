"""The shipped ransomware model on folders that are packed under a password and deleted, and on jobs like that."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.pipeline import Bench
from tests.support.ransomware import alerted, cases_of, verdict
from tests.support.stories import TYPES, Story
from trainer.datasets.sensors import creates, creates_and_deletes, every_call, security_log
from trainer.recordings.linux.index import load_recordings
from trainer.recordings.reading import events_in

# Each is a program, its arguments, and whether it deletes what it has packed.
SEVEN_ZIP = "C:\\Program Files\\7-Zip\\7z.exe"
MOVING = (SEVEN_ZIP, 'a -pdummy -mhe=on -sdel "{archive}" "{folder}\\*"', True)
KEEPING = (SEVEN_ZIP, 'a -pdummy "{archive}" "{folder}"', False)
PACKERS = [
    MOVING,
    KEEPING,
    ("C:\\Users\\Public\\rar.exe", 'a -r -df -hpdummy "{archive}" "{folder}"', True),
    ("C:\\Program Files\\WinRAR\\Rar.exe", 'a -m5 -hpdummy "{archive}" @list.lst', False),
    ("/usr/bin/zip", "-qrm -P dummy {archive} {folder}", True),
    ("/usr/bin/zip", "-r -P dummy {archive} .", False),
    ("/usr/bin/zip", "-rP dummy {archive} {folder}", False),
    ("/usr/bin/zip", "-re {archive} {folder}", False),
    ("/usr/bin/7zz", "a -pdummy {archive} {folder}", False),
    ("C:\\Program Files\\WinRAR\\Rar.exe", 'm -r -hpdummy "{archive}" "{folder}"', True),
    ("C:\\Users\\Public\\a.exe", 'a -pdummy -sdel "{archive}" "{folder}"', True),
]


class Job:
    """A script, below a login shell, that does each part through a child."""

    def __init__(self, root="D:/Shares/Team", folders=4, files=4, types=TYPES, wrapped=False, pause=0):
        self.story, self.root, self.wrapped, self.pause = Story(), root, wrapped, pause
        self.script = self.story.start("/usr/bin/pwsh", "job.ps1", self.story.start("/bin/bash"))
        self.tree = {
            f"{root}/unit {n}": [f"{root}/unit {n}/{n}-{m}.{types[m % len(types)]}" for m in range(files)]
            for n in range(folders)
        }

    def child(self, image, arguments, kind="", paths=()):
        parent = self.story.start("/bin/sh", "-c step", self.script) if self.wrapped else self.script
        child = self.story.start(image, arguments, parent)
        for path in paths:
            self.story.act(child, kind, path)
        return child

    def pack(self, packer=MOVING, into="", ending="7z", deletes=True):
        image, arguments, moves = packer
        for folder, paths in self.tree.items():
            archive = f"{folder.replace(self.root, into or self.root)}.{ending}"
            child = self.child(image, arguments.format(archive=archive, folder=folder), "file_create", [archive])
            self.story.wait(self.pause)
            for path in paths if moves else ():
                self.story.act(child, "file_delete", path)
        return self.delete() if deletes and not moves else self

    def delete(self):
        for folder, paths in self.tree.items():
            self.child("/bin/rm", f"-r {folder}", "file_delete", paths)
        return self

    def stage(self):
        self.child("/bin/cp", "-r a b", "file_create", [path for paths in self.tree.values() for path in paths])
        return self

    def note(self, name="README.txt", folder=""):
        self.story.act(self.script, "file_create", f"{folder or self.root}/{name}")
        return self

    def note_by_child(self):
        self.child("/bin/cp", "a b", "file_create", ["C:/Users/ann/Desktop/HOW_TO_RESTORE.html"])
        return self

    def remove_backups(self, count=5, image="/bin/rm", arguments="-r old"):
        self.child(image, arguments, "file_delete", [f"E:/Backups/day{n}.tgz" for n in range(count)])
        return self

    def delete_shadows(self):
        self.child("C:\\Windows\\System32\\vssadmin.exe", "delete shadows /all /quiet")
        return self


@settings(max_examples=80, derandomize=True)
@given(
    st.sampled_from(PACKERS),
    st.sampled_from([Job.note, Job.note_by_child, Job.remove_backups, Job.delete_shadows]),
    st.booleans(),
    st.fixed_dictionaries(
        {
            "root": st.sampled_from(["D:/Shares/Team", "C:/Users/ann/Documents", "/srv/a/b/c"]),
            "types": st.sampled_from([TYPES, ("pdf",), ("txt",)]),
            "wrapped": st.booleans(),
            "pause": st.sampled_from([0, 100]),
        }
    ),
    st.sampled_from([(1, 40), (3, 3), (20, 1)]),
    st.sampled_from(["7z", "zip", "vq7"]),
    st.sampled_from([every_call, creates_and_deletes, security_log]),
)
def test_packing_and_deleting_alerts_with_a_note_or_without_backups(packer, part, first, how, size, ending, sensor):
    job = Job(folders=size[0], files=size[1], **how)
    job = part(job).pack(packer, ending=ending) if first else part(job.pack(packer, ending=ending))
    assert verdict(sensor(job.story.events)) == "alert"


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("size", [(1, 300), (30, 4)])
def test_packing_and_deleting_alone_is_quiet(packer, size):
    assert verdict(Job(folders=size[0], files=size[1]).pack(packer).story) == "quiet"


@pytest.mark.parametrize("steps", [lambda job: job.note().pack(), lambda job: job.pack().remove_backups()])
def test_the_script_alerts_and_not_its_login_shell(steps):
    job = steps(Job())
    assert alerted(job.story) == {job.script.pid}


@pytest.mark.parametrize("name", ["RANSOM_NOTE", "HOW_TO_DECRYPT.md", "ransom.pdf", "WHERE_ARE_MY_FILES.txt"])
def test_a_note_may_have_any_type_if_its_name_asks_for_ransom(name):
    assert verdict(Job().pack().note(name).story) == "alert"


@pytest.mark.parametrize("path", ["E:/Nightly/server{}.vbk", "/mnt/backup/folders/{}.tgz"])
def test_backups_are_known_by_their_type_or_folder_and_a_log_is_no_new_one(path):
    job = Job()
    job.child("/usr/bin/tee", "job.log", "file_create", ["E:/Backups/job.log"])
    job.child("/bin/rm", path.format("*"), "file_delete", map(path.format, range(3)))
    assert verdict(job.pack().story) == "alert"


def test_an_archive_may_be_encrypted_by_another_tool():
    def job(encrypts):
        made = Job().pack(("/usr/bin/tar", "czf {archive} {folder}", False), deletes=False)
        if encrypts:
            made.child("/usr/bin/gpg", "--symmetric all.tgz")
        return made.delete().note("HOW_TO_RESTORE.txt").story

    assert (verdict(job(encrypts=True)), verdict(job(encrypts=False))) == ("alert", "quiet")


@pytest.mark.parametrize(
    ("packer", "root", "expected"),
    [(MOVING, "D:/Team", "alert"), (PACKERS[3], "D:/Team", "quiet"), (MOVING, "D:/App/Logs", "quiet")],
)
def test_where_no_deletion_is_logged_the_commands_tell(packer, root, expected):
    assert verdict(creates(Job(root).pack(packer).note().story.events)) == expected


def test_where_no_deletion_is_logged_a_staged_copy_is_still_no_loss():
    assert verdict(creates(Job().stage().pack().note().story.events)) == "quiet"


@pytest.mark.parametrize("root", ["D:/Shares/Archive", "D:/Shares/Logs"])
@pytest.mark.parametrize("part", [lambda job: job.note("HOW_TO_DECRYPT.txt"), Job.delete_shadows])
def test_a_folders_name_excuses_neither_a_ransom_note_nor_deleted_shadow_copies(root, part):
    assert verdict(part(Job(root).pack()).story) == verdict(part(Job(root)).pack(KEEPING).story) == "alert"


def archiving(root):
    job = Job(root).pack().remove_backups()
    return job.note("RESTORE_INSTRUCTIONS.txt").note(folder="D:/Shares").note("HOW_TO_DECRYPT.txt", "E:/Backups")


def logs_by_name():
    job = Job()
    job.tree = {"/srv/app/out": [f"/srv/app/out/access-log-{n}.txt" for n in range(30)]}
    return job.pack().remove_backups()


def other_files_deleted():
    job = Job().pack(KEEPING, deletes=False)
    job.child("/bin/rm", "-r old", "file_delete", [f"C:/Users/ann/Downloads/{n}.pdf" for n in range(30)])
    return job.note()


def a_read_me_is_checked_out():
    job = Job().pack()
    job.child("/usr/bin/git", "clone a", "file_create", ["/home/ann/project/README.txt"])
    return job


def a_note_hours_later():
    job = Job().pack()
    job.story.wait(3 * 3600)
    return job.note()


ORDINARY = {
    "originals stay": lambda: Job().pack(KEEPING, deletes=False).note("HOW_TO_RESTORE.txt").remove_backups(),
    "a staged copy": lambda: Job(folders=12, pause=200).stage().pack().note("HOW_TO_RESTORE.txt").remove_backups(),
    "logs": lambda: Job("/srv/app", types=("log",)).pack().note().remove_backups(),
    "logs as text": lambda: Job("D:/App/Logs", types=("txt", "csv")).pack().remove_backups(),
    "rotated logs, explained": lambda: Job("D:/App/Logs", types=("txt", "log")).pack().note("HOW_TO_DECRYPT.txt"),
    "documents in an archive": lambda: archiving("D:/Shares/Archive"),
    "reports among logs": lambda: archiving("D:/App/Logs"),
    "logs by name": logs_by_name,
    "a copy in a temporary folder": lambda: Job("/tmp/tmp.x8").pack().note(),
    "reports on its work": lambda: Job().pack().note("backup-info.txt").note("encrypt_log.txt").note("README.md"),
    "dumps": lambda: Job("/srv/db", types=("sql",)).pack().note().remove_backups(),
    "makes room first": lambda: Job().remove_backups().pack(into="E:/Backups"),
    "makes room after": lambda: Job().pack(into="E:/Backups").remove_backups(),
    "drops the oldest": lambda: Job().pack().remove_backups(1),
    "drops by age": lambda: Job().pack().remove_backups(9, "/usr/bin/find", "old -mtime +30 -delete"),
    "explains its backups": lambda: Job().pack(into="E:/Backups").note("HOW_TO_RESTORE.txt", "E:/Backups"),
    "explains its archives": lambda: Job().pack(into="E:/Archive").note("HOW_TO_DECRYPT.txt", "E:/Archive"),
    "lists its files": lambda: Job().pack().note("manifest.txt"),
    "deletes other files": other_files_deleted,
    "checks out a read-me": a_read_me_is_checked_out,
    "a note hours later": a_note_hours_later,
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_jobs_that_pack_under_a_password_are_quiet(name):
    assert verdict(ORDINARY[name]().story) == "quiet"


def test_under_auditd_the_command_says_that_backups_were_removed():
    (recording,) = (one for one in load_recordings() if one.name == "backups-removed-and-files-locked")
    first = next(case for case in cases_of(events_in(recording.path)) if case.level == "alert").snapshot
    assert "/var/backups" in first.examples["packing_without_backups"]
    assert first.facts["documents_packed"] == 6


def test_the_finding_names_the_parts_and_not_the_password():
    findings = Bench().feed(Job().pack().note().story).findings
    (finding,) = (one for one in findings if one["finding_info"]["types"] == ["ransomware"])
    assert "deleted 16 documents that were packed under a password" in finding["finding_info"]["desc"]
    assert "left the note D:/Shares/Team/README.txt" in finding["finding_info"]["desc"]
    assert "dummy" not in str(finding)
