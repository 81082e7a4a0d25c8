"""Attacks and ordinary jobs, as event records."""

import uuid

import msgspec

from feature_spec.event import Event

BEGAN = 1_718_000_000.0
TYPES = ("docx", "pdf", "xlsx", "jpg")


def guid(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


class Story:
    def __init__(self, host="desk", windows=True, began=BEGAN):
        self.host, self.windows, self.clock, self.events = host, windows, began, []
        self.home = "C:\\Users\\ann" if windows else "/home/ann"
        image = "C:\\Windows\\explorer.exe" if windows else "/usr/lib/systemd/systemd"
        self.desktop = Event("other", began, host, guid(host, "desktop"), 900, image)

    def path(self, *parts):
        return ("\\" if self.windows else "/").join([self.home, *map(str, parts)])

    def _tick(self):
        self.clock = round(self.clock + 0.02, 3)
        return self.clock

    def wait(self, seconds):
        self.clock += seconds
        return self

    def running(self, image, pid):
        """A process that began before the log did."""
        return Event("other", self.clock, self.host, guid(self.host, image, pid), pid, image)

    def start(self, image, arguments="", parent=None, **more):
        parent, number = parent or self.desktop, len(self.events)
        event = Event("process_start", self._tick(), self.host, guid(self.host, self.clock), 1000 + 4 * number, image)
        event.command_line = f"{image} {arguments}".strip()
        event.parent_uid, event.parent_pid, event.parent_image = parent.uid, parent.pid, parent.image
        self.events.append(msgspec.structs.replace(event, **more) if more else event)
        return self.events[-1]

    def act(self, actor, kind, target="", detail="", **more):
        event = Event(kind, self._tick(), self.host, actor.uid, actor.pid, actor.image, target, detail, **more)
        self.events.append(event)

    def documents(self, count, top="Documents"):
        return [self.path(top, f"папка {index // 4}", f"report {index}.{TYPES[index % 4]}") for index in range(count)]

    def encrypt(self, count=40, by="copy", extension="vq7lock", image=None):
        actor = self.start(image or ("C:\\Tools\\job.exe" if self.windows else "/opt/job"))
        for path in self.documents(count):
            if by == "rename":
                self.act(actor, "file_rename", path, f"{path}.{extension}")
            else:
                self.act(actor, "file_create", f"{path}.{extension}")
                self.act(actor, "file_delete", path)
        return self

    def leave_notes(self, count=31, name="readme.txt"):
        actor = self.start("C:\\Tools\\job.exe")
        for index in range(count):
            self.act(actor, "file_create", self.path(f"folder {index}", name))
        return self

    def compress(self, count=40):
        actor = self.start("C:\\Tools\\gzip.exe" if self.windows else "/usr/bin/gzip", "-r Documents")
        for path in self.documents(count):
            self.act(actor, "file_create", f"{path}.gz")
            self.act(actor, "file_delete", path)
        return self

    def run(self, command, through_shell=True):
        shell = self.start("C:\\Windows\\System32\\cmd.exe" if self.windows else "/bin/bash") if through_shell else None
        program, _, arguments = command.partition(" ")
        self.start(f"C:\\Windows\\System32\\{program}.exe" if self.windows else f"/usr/bin/{program}", arguments, shell)
        return self

    def dump_hashes(self):
        return self.run("reg save HKLM\\SAM C:\\out\\sam.hiv")

    def doubtful(self, task="Sync"):
        """Something that the shipped intrusion model asks about."""
        return self.run(f"sc create {task} binPath= D:\\tools\\sync.exe", through_shell=False)

    def chatter(self, count):
        actor = self.start("C:\\Windows\\System32\\svchost.exe")
        for index in range(count):
            self.act(actor, "registry_create", f"HKLM\\Software\\Vendor\\Key{index}")
        return self

    def lines(self):
        return msgspec.json.Encoder().encode_lines(self.events)
