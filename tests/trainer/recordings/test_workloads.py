from trainer.recordings.workloads.strace import to_events


def test_strace_gives_a_threads_work_to_its_process_and_tells_new_files_from_old():
    trace = """\
10 1.0 execve("/bin/tool", ["tool", "-r"], 0x1) = 0
10 1.1 clone3({flags=CLONE_THREAD}, 88) = 11
11 1.2 openat(AT_FDCWD</home/a>, "old", O_WRONLY) = 3</home/a/old>
11 1.3 openat(AT_FDCWD</home/a>, "new", O_WRONLY|O_CREAT, 0666) = 4</home/a/new>
10 1.4 openat(AT_FDCWD</home/a>, "old", O_RDONLY) = 5</home/a/old>
10 1.5 rename("new", "../b") = 0"""
    assert [(one.pid, one.kind, one.target, one.detail) for one in to_events(trace, "/home/a", {"/home/a/old"})] == [
        (10, "process_start", "", ""),
        (10, "file_write", "/home/a/old", ""),
        (10, "file_create", "/home/a/new", ""),
        (10, "file_rename", "/home/a/new", "/home/b"),
    ]
