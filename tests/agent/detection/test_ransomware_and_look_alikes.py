"""The shipped ransomware model on each way of encrypting, and on the ordinary work that is most like it."""

import random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.pipeline import Bench, decode
from tests.support.ransomware import alerted, cases_of, verdict
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines, flat, security
from trainer.recordings.workloads.index import workload_events, workload_names

ENCRYPT = "enc -aes-256-cbc -in a -out b"


def acting(steps, windows=True, exits=False, image=""):
    story = Story(windows=windows)
    actor = story.start(image or ("C:\\Tools\\job.exe" if windows else "/opt/job"))
    for step in steps:
        story.act(actor, *step)
    if exits:
        story.act(actor, "process_exit")
    return story


def creating(paths, **options):
    return acting((("file_create", path) for path in paths), **options)


def documents(count=40, top="Documents", windows=True):
    return Story(windows=windows).documents(count, top)


def in_security_log(story):
    def record(event):
        return security(event) | ({"AccessMask": "0x1"} if event.kind == "file_read" else {})

    return decode(as_lines(map(record, story.events))).events


REPEATED = ["README.md", "README.txt", "readme.html", "LICENSE", "index.html", "__init__.py", "HOW_TO_RUN.txt"]
REPEATED += ["instructions.md", "ransom-note.md", "restore.html", "decrypt.txt", "recovery.png", "backup-files.txt"]
OWN = ["py", "zig", "html.erb", "json.golden", "txt.golden", "png.import", "pdf", "docx.enc", "md"]
ORDERS = {
    "sorted": sorted,
    "notes first": lambda paths: sorted(paths, key=lambda path: "/own" in path),
    "notes last": lambda paths: sorted(paths, key=lambda path: "/own" not in path),
    "shuffled": lambda paths: random.Random(0).sample(paths, len(paths)),
}


@settings(max_examples=60, derandomize=True)
@example("/srv/project", ["README.txt"], ["txt.golden"], 40, "sorted")
@example("/srv/project", ["README.txt"], ["zig"], 200, "notes first")
@given(
    st.sampled_from(["C:/Users/ann/source/project", "C:/Users/ann/Documents/project", "/srv/project", "D:/project"]),
    st.lists(st.sampled_from(REPEATED), min_size=1, max_size=2, unique=True),
    st.lists(st.sampled_from(OWN), min_size=1, max_size=2, unique=True),
    st.sampled_from([8, 40, 200]),
    st.sampled_from(list(ORDERS)),
)
def test_no_checkout_alerts_whatever_its_names_and_their_order(root, repeated, own, folders, order):
    names = [(n, name) for n in range(folders) for name in (*repeated, *(f"own{n}.{ending}" for ending in own))]
    assert verdict(creating(ORDERS[order]([f"{root}/part{n}/{name}" for n, name in names]), exits=True)) != "alert"


@pytest.mark.parametrize("name", ["README.md", "README.txt"])
def test_a_checkout_in_its_usual_order_is_not_even_asked_about(name):
    paths = [f"/home/ann/project/{n}/{one}" for n in range(60) for one in (name, f"{n}.yaml")]
    assert verdict(creating(paths, exits=True)) == "quiet"


def test_a_repository_of_nothing_but_markdown_is_quiet():
    assert verdict(creating((f"/home/ann/course/day{n}/README.md" for n in range(200)), exits=True)) == "quiet"


def test_a_shell_that_clones_one_project_after_another_is_quiet():
    story = Story(windows=False)
    shell = story.start("/bin/bash")
    for project in range(12):
        git = story.start("/usr/bin/git", "clone", shell)
        for name in ("README.md", "main.go"):
            for folder in range(8):
                story.act(git, "file_create", story.path(f"project{project}", folder, name))
    assert verdict(story) == "quiet"


@pytest.mark.parametrize("name", ["readme.txt", "README.md", "x7Kq2.txt"])
def test_notes_of_any_name_alert_once_they_are_in_several_trees(name):
    assert verdict(Story().leave_notes(8, name)) == "alert"


@pytest.mark.parametrize("name", ["HOW_TO_DECRYPT.txt", "k3Xa9.README.txt", "_readme.txt"])
def test_notes_with_a_telling_name_alert_inside_one_tree(name):
    assert verdict(creating(f"D:\\Finance\\{n}\\{name}" for n in range(8))) == "alert"


def test_plain_notes_in_one_tree_are_a_question_until_it_is_clear_that_nothing_else_comes():
    paths = [f"D:\\Finance\\{n}\\readme.txt" for n in range(20)]
    assert verdict(creating(paths)) == "question"
    assert verdict(creating(paths, exits=True)) == "alert"
    assert verdict(replace(one, time=one.time + 15 * n) for n, one in enumerate(creating(paths).events)) == "alert"


STRAY = [
    "C:\\Users\\ann\\Desktop\\invoice\\a1.exe",
    "C:\\Users\\ann\\Downloads\\setup.exe",
    "C:\\Users\\ann\\AppData\\Roaming\\svchost.exe",
    "C:\\Users\\ann\\AppData\\Local\\Vendor\\helper.exe",
    "C:\\Users\\ann\\AppData\\Local\\Temp\\x\\OneDrive.exe",
    "C:\\Users\\Public\\git.exe",
    "/home/ann/.cache/run",
    "/tmp/python3",
]
TOOLS = [
    "C:\\Program Files\\Git\\mingw64\\bin\\git.exe",
    "C:\\Users\\ann\\AppData\\Local\\GitHubDesktop\\app-3.4\\resources\\git.exe",
    "C:\\Users\\ann\\AppData\\Local\\Microsoft\\OneDrive\\OneDrive.exe",
    "C:\\Users\\ann\\Downloads\\7zr.exe",
    "/home/ann/.local/bin/uv",
    "/usr/bin/unzip",
]
BIN = [("file_delete", f"C:\\$Recycle.Bin\\S-1-5-21-7\\$I{n}.pdf") for n in range(5)]
BIN_SET_UP = [("file_create", "D:\\$RECYCLE.BIN\\S-1-5-21-7\\desktop.ini")]


def notes(count=32, name="README.txt", root="C:/Users/ann/Documents/Work", depth=1):
    return [("file_create", f"{root}/{'/'.join(f'f{n >> up}' for up in range(depth))}/{name}") for n in range(count)]


@settings(max_examples=40, derandomize=True)
@given(
    st.sampled_from(STRAY),
    st.sampled_from(["README.txt", "read me.html", "Info.hta", "note.txt", "LEEME.txt", "READ_THIS.rtf"]),
    st.sampled_from(["C:/Users/ann/Documents/Work", "C:/Users/ann/AppData/Local/Packages", "D:/Finance", "/srv/files"]),
    st.integers(1, 4),
    st.sampled_from([(8, 0, BIN), (12, 2, BIN_SET_UP), (32, 6, BIN), (32, 6, [])]),
)
def test_a_stray_programs_notes_in_one_tree_alert_while_it_runs(image, name, root, depth, work):
    folders, other_files, emptying = work
    others = [("file_create", f"C:/ProgramData/own{n}.ico") for n in range(other_files)]
    assert verdict(acting([*others, *emptying, *notes(folders, name, root, depth)], image=image)) == "alert"


def in_turn(*lists):
    return [step for steps in zip(*lists, strict=True) for step in steps]


def unpacked(folder, count=60):
    return [("file_create", f"{folder}/part{n}.{('dll', 'pyd')[n % 2]}") for n in range(count)]


@pytest.mark.parametrize(
    "steps",
    [
        unpacked("C:/Users/ann/AppData/Local/Temp/_MEI7") + notes(),
        in_turn(notes(), notes(name="README.html")),
        in_turn(notes(), notes(name="README.bmp")),
        BIN + notes(name="README.md"),
        notes(root="C:/Program Files/App") + BIN,
    ],
)
def test_a_stray_programs_notes_alert_in_other_forms_and_after_it_has_unpacked_itself(steps):
    assert verdict(acting(steps, image=STRAY[0])) == "alert"


@pytest.mark.parametrize(
    ("image", "steps"),
    [
        (STRAY[1], notes(26) + unpacked("C:/Users/ann/Documents/Work")),
        (STRAY[7], in_turn(unpacked("/tmp/build"), notes(60, root="/tmp/build"))),
        (STRAY[3], notes(40, "help.html", "C:/Users/ann/AppData/Local/Vendor/app-2")),
        ("C:\\Windows\\explorer.exe", BIN + notes() + unpacked("C:/Users/ann/Documents/Work")),
    ],
)
def test_unpacking_updating_and_copying_do_not_alert_though_they_begin_with_read_mes(image, steps):
    assert verdict(acting(steps, image=image)) != "alert"


@pytest.mark.parametrize("image", ["", TOOLS[3]])
@pytest.mark.parametrize("steps", [BIN + notes(), notes() + BIN, BIN_SET_UP + notes()])
def test_notes_alert_from_other_programs_that_also_empty_the_recycle_bin(steps, image):
    assert verdict(acting(steps, image=image)) == "alert"


def test_a_name_that_says_nothing_takes_both_a_stray_program_and_the_recycle_bin():
    steps = notes(name="results.txt")
    found = [verdict(acting(one, image=STRAY[0])) for one in (steps, BIN + steps, steps + BIN)]
    assert found == ["question", "alert", "alert"]


@pytest.mark.parametrize("image", TOOLS)
def test_a_tool_never_alerts_though_the_sensor_logs_only_its_read_mes(image):
    story = acting(notes(200), image=image, exits=True)
    assert verdict(replace(one, time=one.time + 15 * n) for n, one in enumerate(story.events)) != "alert"


@pytest.mark.parametrize(("image", "expected"), [(TOOLS[0], "quiet"), (TOOLS[1], "alert")])
def test_only_an_installed_tool_may_leave_read_mes_in_tree_after_tree(image, expected):
    assert verdict(acting(notes(root="C:/Users/ann/Documents"), image=image)) == expected


@pytest.mark.parametrize("image", [TOOLS[0], TOOLS[5]])
def test_an_installed_tool_may_fill_one_tree_with_files_named_like_ransom_notes(image):
    def said(count, root="C:/Users/ann/Documents/Work"):
        return verdict(acting(notes(count, "HOW_TO_DECRYPT.txt", root), image=image, exits=True))

    assert (said(4), said(32), said(8, "C:/Users/ann/Documents")) == ("quiet", "question", "alert")


def numbered(name, root, count=40):
    return [("file_create", f"{root}/f{n}/{name.format(1000 + 7 * n)}") for n in range(count)]


@pytest.mark.parametrize("root", ["C:/Users/ann/Documents/Work", "C:/Users/ann"])
@pytest.mark.parametrize("name", ["HOW_TO_DECRYPT_{}.txt", "{:x}-Restore-My-Files.hta", "ransom note ({}).html"])
def test_ransom_notes_alert_though_each_has_its_own_id(name, root):
    assert verdict(acting(numbered(name, root), image=STRAY[1])) == "alert"


@pytest.mark.parametrize(
    "steps",
    [
        *(numbered(name, "D:") for name in ("README_{}.txt", "restore_data_{}.txt", "ransomware-news-{}.html")),
        [("file_create", f"D:/Samples/how_to_decrypt_{n}.txt") for n in range(40)],
        in_turn(*(numbered(name, "D:/Rules") for name in ("rule{}.yml", "how_to_decrypt_{}.txt"))),
    ],
)
def test_numbered_read_mes_reports_and_collections_of_ransom_notes_are_quiet(steps):
    assert verdict(acting(steps, image=STRAY[1], exits=True)) == "quiet"


@pytest.mark.parametrize(
    ("image", "root"),
    [
        (STRAY[1], "C:/Program Files/App"),
        (STRAY[1], "C:/Users/ann/AppData/Local/Programs/App"),
        (STRAY[1], "C:/Users/ann/AppData/Local/Temp/is-7"),
        ("/home/ann/env/bin/python3", "/home/ann/env/lib/site-packages"),
        ("/home/ann/.nvm/v20/bin/node", "/home/ann/app/node_modules"),
    ],
)
def test_an_install_does_not_alert_though_the_sensor_logs_only_its_read_mes(image, root):
    assert verdict(acting(notes(root=root), image=image, exits=True)) != "alert"


def test_a_stray_program_may_unpack_read_mes_among_other_files():
    paths = [f"/home/ann/project/{n}/{one}" for n in range(60) for one in ("README.txt", f"{n}.c")]
    assert verdict(creating(paths, image=STRAY[1], exits=True)) == "quiet"


@pytest.mark.parametrize(("child", "expected"), [(TOOLS[0], "quiet"), ("C:\\Windows\\System32\\cmd.exe", "alert")])
def test_a_stray_program_answers_for_its_childrens_notes_unless_they_are_tools(child, expected):
    story = acting([], image=STRAY[0])
    for step in notes():
        story.act(story.start(child, parent=story.events[0]), *step)
    assert verdict(story) == expected


@pytest.mark.parametrize(
    ("top", "extension", "expected"),
    [
        ("Documents", "gpg", "quiet"),
        ("Backup", "enc", "quiet"),
        ("Backup", "sealed", "question"),
        ("Documents", "vq7lock", "alert"),
    ],
)
def test_encrypted_copies_alert_only_under_a_made_up_extension_all_over_a_users_folders(top, extension, expected):
    assert verdict(creating(f"{path}.{extension}" for path in documents(200, top))) == expected


@pytest.mark.parametrize("disk", ["/mnt/backup", "//nas/backup", "E:"])
def test_a_backup_in_its_own_format_may_fill_a_whole_disk(disk):
    assert verdict(creating(f"{disk}/{path.split('Documents')[1][1:]}.sealed" for path in documents())) != "alert"


def test_a_backup_may_clear_out_old_files_and_lose_one_original():
    old = [("file_delete", f"E:\\Backup\\old\\dump{n}.zip") for n in range(30)]
    copies = [("file_create", f"E:\\Backup\\new\\report {n}.docx.gpg") for n in range(40)]
    assert verdict(acting([*old, *copies, ("file_delete", "C:\\Users\\ann\\report 0.docx")])) != "alert"


@pytest.mark.parametrize("count", [12, 2000])
def test_copying_elsewhere_and_only_then_deleting_alerts_within_six_deletions(count):
    paths = documents(count, "Work")
    copies = [("file_create", path.replace("C:\\Users", "E:\\out") + ".enc") for path in paths]
    assert verdict(acting([*copies, *(("file_delete", path) for path in paths[:6])])) == "alert"


def loop(commands, wrapped=False, pause=0.0, count=24):
    """For each document, each command in a process of its own. The story begins with the login shell and the loop."""
    story = Story(windows=False)
    looping = story.start("/usr/bin/find", parent=story.start("/bin/bash"))
    for path in story.documents(count, "Work"):
        story.clock += pause
        parent = story.start("/bin/sh", "-c step", looping) if wrapped else looping
        for program, arguments, kind, *names in commands:
            story.act(story.start(f"/usr/bin/{program}", arguments, parent), kind, *(one % path for one in names))
    return story


LOOPS = {
    "copy, then delete": [("openssl", ENCRYPT, "file_create", "%s.enc"), ("rm", "", "file_delete", "%s")],
    "rename": [("mv", "", "file_rename", "%s", "%s.vq7")],
    "move over": [("openssl", ENCRYPT, "file_create", "%s.tmp"), ("mv", "", "file_rename", "%s.tmp", "%s")],
}


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("name", LOOPS)
def test_one_process_for_each_file_alerts_on_the_loop_alone(name, wrapped):
    story = loop(LOOPS[name], wrapped)
    assert alerted(story) == {story.events[1].pid}


def test_a_finding_on_a_loop_shows_its_childrens_files():
    last = cases_of(loop(LOOPS["rename"]))[-1].snapshot
    assert last.facts["documents_made_unknown"] == 24
    assert last.timeline[-1].detail.endswith("report 23.jpg.vq7")


def test_a_cmd_loop_that_deletes_what_its_children_copied_alerts():
    story = Story()
    shell = story.start("C:\\Windows\\System32\\cmd.exe")
    for path in story.documents(24, "Work"):
        story.act(story.start("C:\\Tools\\tool.exe", "", shell), "file_create", f"{path}.enc")
        story.act(shell, "file_delete", path)
    assert alerted(story) == alerted(in_security_log(story)) == {shell.pid}


def test_a_script_may_stage_thousands_of_documents_to_encrypt_and_remove_them():
    story = Story(windows=False)
    script = story.start("/bin/sh")
    for kind, ending in (("file_create", ""), ("file_create", ".gpg"), ("file_delete", "")):
        step = story.start("/usr/bin/step", parent=script)
        for path in story.documents(1500, "Staging"):
            story.act(step, kind, path + ending)
    # The last step, which deletes all those documents, may be asked about.
    assert {(case.snapshot.who.pid, case.level) for case in cases_of(story)} <= {(step.pid, "unsure")}


def test_files_that_a_person_encrypts_one_by_one_never_add_up():
    assert verdict(loop(LOOPS["copy, then delete"], pause=90, count=100)) == "quiet"


def one_file_a_run(parent, ending, pause, only_type=""):
    story = Story(windows=False)
    starter = story.start(*parent, parent=story.start("/usr/bin/xterm"))
    for path in story.documents(24):
        child = story.wait(pause).start("/opt/tool", parent=starter)
        story.act(child, "file_create", f"{path}{only_type}.{ending}")
        story.act(child, "file_delete", path + only_type)
    return story


SCRIPT = ("/bin/bash", "job.sh")


@pytest.mark.parametrize("pause", [70, 900])
def test_a_script_that_waits_between_files_alerts(pause):
    story = one_file_a_run(SCRIPT, "vq7lock", pause)
    assert alerted(story) == {story.events[1].pid}


@pytest.mark.parametrize(
    ("parent", "ending", "only_type"),
    [
        *((parent, ending, "") for parent in (SCRIPT, ("/usr/sbin/cron", "-f")) for ending in ("gz", "gpg")),
        (SCRIPT, "sealed", ".pdf"),
        (("/bin/bash", "-i"), "sealed", ""),
    ],
)
def test_jobs_and_people_may_compress_or_encrypt_one_file_at_a_time(parent, ending, only_type):
    assert verdict(one_file_a_run(parent, ending, 70, only_type)) == "quiet"


def test_an_attackers_ancestors_are_not_even_asked_about_for_its_first_files():
    story = Story(windows=False)
    job = story.start("/opt/job", parent=story.start("/bin/sh", parent=story.start("/bin/bash")))
    for path in story.documents(12):
        story.act(job, "file_write", path)
        story.act(job, "file_rename", path, f"{path}.vq7")
    assert {case.snapshot.who.pid for case in cases_of(story)} == {job.pid}


def test_one_busy_attacker_is_not_reported_for_its_shell_too():
    story = Story(windows=False)
    job = story.start("/opt/job", parent=story.start("/bin/bash"))
    for kind, ending in (("file_create", ".enc"), ("file_delete", "")):
        for path in story.documents(40, "Work"):
            story.act(job, kind, path + ending)
    assert alerted(story) == {job.pid}


@pytest.mark.parametrize("top", ["Documents", "Work"])
@pytest.mark.parametrize(("count", "expected"), [(6, "quiet"), (16, "question"), (3000, "question")])
def test_overwriting_many_documents_is_a_question(top, count, expected):
    assert verdict(acting(("file_write", path) for path in documents(count, top))) == expected


def test_a_programs_own_pictures_are_not_documents():
    assert verdict(acting(("file_write", f"C:\\Program Files\\App\\{n}.png") for n in range(99))) == "quiet"


SIGNS = {
    "child": lambda story, job: story.start("C:\\Windows\\System32\\vssadmin.exe", "delete shadows /all", job),
    "logs": lambda story, job: story.start("C:\\Windows\\System32\\wevtutil.exe", "cl Security", job),
    "note": lambda story, job: story.act(job, "file_create", story.path("Desktop", "RECOVERY.txt")),
    "crypto": lambda story, job: story.act(job, "api_call", "CryptEncrypt"),
    "wallpaper": lambda story, job: story.act(job, "registry_set", "HKU\\S-1\\Control Panel\\Desktop\\Wallpaper"),
}


@pytest.mark.parametrize("sign_first", [True, False])
@pytest.mark.parametrize("sign", SIGNS)
def test_overwriting_alerts_beside_any_other_sign(sign, sign_first):
    story = acting([])
    if sign_first:
        SIGNS[sign](story, story.events[0])
    for path in story.documents(12, "Work"):
        story.act(story.events[0], "file_write", path)
    if not sign_first:
        SIGNS[sign](story, story.events[0])
    assert verdict(story) == "alert"


def test_overwriting_alerts_after_a_sibling_deleted_the_shadow_copies():
    story = Story().run("vssadmin delete shadows /all")
    job = story.start("C:\\Tools\\job.exe", parent=story.events[0])
    for path in story.documents(12):
        story.act(job, "file_write", path)
    assert alerted(story) == {job.pid}


@pytest.mark.parametrize(
    ("created", "expected"),
    [("2021-03-04 05:06:07.089", "question"), ("2024-06-10 06:12:59.990", "quiet"), ("-", "quiet")],
)
def test_sysmon_shows_an_overwrite_by_the_files_creation_time(created, expected):
    records = (flat(event) | {"CreationUtcTime": created} for event in creating(documents()).events)
    assert verdict(decode(as_lines(records)).events) == expected


@pytest.mark.parametrize(("created", "detail"), [("2021-03-04 05:06:07", "overwritten"), ("2024-06-10 06:13:20", "")])
def test_a_log_time_in_another_zone_makes_no_new_file_look_old(created, detail):
    record = flat(creating(documents(1)).events[1]) | {"CreationUtcTime": created, "TimeCreated": "2024-06-10 16:13:20"}
    del record["UtcTime"]
    assert [event.detail for event in decode(as_lines([record])).events] == [detail]


AS_4663_LOGS_IT = {
    "rename, with its new name": ("alert", "delete:{path} create:{path}.vq7"),
    "write, then rename with its new name": ("alert", "create:{path} delete:{path} create:{path}.enc"),
    "write, then rename": ("alert", "create:{path} delete:{path} create:{folder}"),
    "read, write and rename, with no audit of folders": ("alert", "read:{path} create:{path} delete:{path}"),
    "copy, wipe and delete": ("alert", "create:{path}.enc create:{path} delete:{path}"),
    "read and write": ("question", "read:{path} create:{path}"),
    "rename alone": ("question", "delete:{path} create:{folder}"),
    "new files": ("quiet", "create:{path}"),
    "deletions": ("quiet", "delete:{path}"),
    "a backup": ("quiet", "read:{path} create:{path}.gpg"),
}


@pytest.mark.parametrize("name", AS_4663_LOGS_IT)
def test_the_security_log(name):
    expected, pattern = AS_4663_LOGS_IT[name]
    steps = [
        (f"file_{kind}", target.format(path=path, folder=path.rpartition("\\")[0]))
        for path in documents(40, "Work")
        for kind, target in (step.split(":") for step in pattern.split())
    ]
    assert verdict(in_security_log(acting(steps))) == expected


def test_a_busy_share_where_people_rename_a_few_new_documents_does_not_alert():
    steps = []
    for number, path in enumerate(documents(200)):
        steps.append(("file_create", path))
        if number % 5 == 4:
            steps += [("file_delete", path), ("file_create", path.rpartition("\\")[0])]
    assert verdict(in_security_log(acting(steps))) != "alert"


@pytest.mark.parametrize("name", workload_names("look_alikes_training"))
def test_recorded_loops_builds_and_backups_are_quiet(name):
    assert verdict(workload_events(name)) == "quiet"


@pytest.mark.slow
@pytest.mark.parametrize("name", workload_names("stand_ins"))
def test_recorded_stand_ins_give_one_alert_or_a_question(name):
    events = workload_events(name)
    expected = (0, "question") if name == "overwrite_each_file" else (1, "alert")
    assert (len(alerted(events)), verdict(events)) == expected


@pytest.mark.parametrize("story", [Story().encrypt(12), Story().leave_notes(12), loop(LOOPS["rename"])])
def test_a_clear_attack_scores_far_above_the_threshold(story):
    last = cases_of(story)[-1]
    assert last.score > last.threshold + 0.4


def test_a_finding_on_overwriting_says_what_was_overwritten():
    story = acting(("file_write", path) for path in documents(16))
    SIGNS["child"](story, story.events[0])
    (finding,) = (one for one in Bench().feed(story).findings if one["finding_info"]["types"] == ["ransomware"])
    assert "overwrote 16 documents in place" in finding["finding_info"]["desc"]


@pytest.mark.parametrize(("is_own", "levels"), [(False, {"alert"}), (True, set())])
def test_a_long_random_ending_is_a_temporary_name_only_on_a_file_of_the_process_itself(is_own, levels):
    story = Story()
    actor = story.start("C:\\Tools\\job.exe")
    for number, path in enumerate(story.documents(24)):
        if is_own:
            story.act(actor, "file_create", path)
        story.act(actor, "file_rename", path, f"{path}.{number + 10**70:x}")
    assert {case.level for case in cases_of(story)[-1:]} == levels


def test_a_note_that_says_that_the_files_are_encrypted_alerts_inside_one_tree():
    story = Story()
    actor = story.start("C:\\Tools\\job.exe")
    for number in range(6):
        story.act(actor, "file_create", f"C:\\Cache\\{number}\\ALL_DATA_IS_ENCRYPTED.html")
    assert cases_of(story)[-1].level == "alert"
