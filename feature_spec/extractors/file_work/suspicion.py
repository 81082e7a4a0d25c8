"""Tells ransomware's notes and new extensions from those of a checkout, an archive or a backup.

Those fill one tree and destroy nothing, and a tree may hold any names, in any order. So repeated names and unknown
extensions are held against a process only once it does something that filling a tree does not, or once it has left
notes and little else, and more speaks against it.
"""

import msgspec

from feature_spec.extractors.file_work.memory import TALLY_LIMIT, Count, tally
from feature_spec.extractors.file_work.writers import TOOLS, Writer
from feature_spec.knowledge.file_names import File, NoteName, is_in_software, types

# The measures that wait until suspicion is raised.
HELD_MEASURES = frozenset(
    {
        "repeated_name_folders",
        "note_folders",
        "lone_note_folders",
        "note_wording",
        "ransom_note_folders",
        "extension_added",
        "extension_added_types",
        "one_unknown_extension",
        "unknown_extension_folders",
        "unknown_extensions",
    }
)
SCATTERED_TREES = 3
# By now a checkout would have given the folders their own files.
SETTLE_SECONDS = 120
# How many times something must happen to be no accident, where it is odd and where it is less so.
_FEW, _SEVERAL = 3, 6
_NEARLY_ALL = 0.9
# Notes get no time to settle once they are in so many folders, are such a share of the new files, and have so many
# of these against them: a note's name, a stray program, and an emptied recycle bin.
_MANY, _MOST, _ENOUGH_GROUNDS = 8, 0.8, 2
# Without the bin it takes more folders, since a stray program may unpack a project that has two dozen read-mes.
_VERY_MANY = 30


class Suspicion(msgspec.Struct, array_like=True, gc=False):
    """What one burst has made and destroyed, until that is enough to raise suspicion."""

    is_raised: bool = False
    # By tree: its new files of known types, other than notes with a telling name.
    own_files: dict[int, int] = {}
    # By tree: whether it has got only repeated notes and copies under a made-up extension.
    is_bare: dict[int, bool] = {}
    appeared: int = 0
    office_documents: int = 0
    unknown_files: int = 0
    # Documents' names with an unknown extension added, and those of them where it is not an encryption format's.
    copies: int = 0
    made_up_copies: int = 0
    made_up_office_types: list[str] = []
    # The folders of the commonest note, and since when it has been all that was made.
    notes: int = 0
    only_notes_since: float | None = None
    destroyed: int = 0
    # The measures of `_show_if_bare` that are not zero.
    shown: list[str] = []
    # Who chose the latest file.
    writer: Writer = "other"
    has_emptied_bin: bool = False
    # What speaks against the latest note, other than the bin.
    grounds: int = 0
    last_note_folder: int | None = None
    # New files that fill no tree: those in the bin or a temporary folder, and a note's second form, such as a picture.
    incidental: int = 0

    def own_file(self, file: File, count: Count) -> None:
        """A file of a known type has appeared, which is no repeated note."""
        self.appeared += 1
        self.incidental += file.place.is_bin or file.place.is_temporary
        self.office_documents += file.is_document and file.extension in types()["office"]
        tally(self.own_files, file.place.tree)
        if self.is_bare.get(file.place.tree, True):
            self._mark(file, False)
        if self.shown:
            self._hide_unless_bare(count)

    def note(self, file: File, name: NoteName, folders: int, time: float, example: str, count: Count) -> None:
        """A file that may be a note has appeared, in the last of `folders` folders that have got its name."""
        self.notes = max(self.notes, folders)
        if self.writer == "installed_tool" and not name.asks_ransom:
            self.own_file(file, count)
            return
        self.appeared += 1
        # A project about ransomware holds such names too, so an installed tool must leave them in several trees.
        if name.is_telling and self.writer != "installed_tool":
            is_alone = folders >= _FEW and 2 * self.own_files.get(file.place.tree, 0) <= folders
            is_among_documents = folders >= _SEVERAL and 2 * self.office_documents >= self.appeared - folders
            self.is_raised |= is_alone or is_among_documents
        else:
            tally(self.own_files, file.place.tree)
        self._mark(file, True)
        self._hide_unless_bare(count)
        is_second_form = bool(name.wording) and file.place.folder == self.last_note_folder
        # If the notes are in a temporary folder themselves, then a tree is being filled there.
        self.incidental = 0 if file.place.is_temporary else self.incidental + is_second_form
        self.last_note_folder = file.place.folder
        if not is_second_form and folders == self.notes >= _MANY and self._are_mostly_notes():
            is_stray = self.writer == "stray" and not is_in_software(file)
            self.grounds = is_stray + (bool(name.wording) and name.is_plain_text)
            self._weigh_grounds()
        if name.is_plain_text and self._are_only_notes(folders):
            self.is_raised |= folders >= _FEW and self._are_copies_varied()
            # The sensor may not log the other files that a tool writes, or that software comes with.
            if name.wording and folders >= _SEVERAL and self.writer not in TOOLS and not is_in_software(file):
                self.only_notes_since = time if self.only_notes_since is None else self.only_notes_since
                self.is_raised |= time - self.only_notes_since >= SETTLE_SECONDS
            self._show_if_bare("bare_note_folders", folders, example, count)

    def unknown_file(self, file: File, example: str, count: Count, is_whole_view: bool) -> None:
        """A file of an unknown type has appeared. Only a whole view can show that it came alone."""
        self.appeared += 1
        self.incidental += file.place.is_bin or file.place.is_temporary
        self.unknown_files += 1
        self.copies += file.is_copy
        self._hide_unless_bare(count)
        if is_whole_view and file.is_copy and file.extension not in types()["encryption_formats"]:
            self.made_up_copies += 1
            if file.inner in types()["office"] and file.inner not in self.made_up_office_types:
                self.made_up_office_types.append(file.inner)
            # Some sensors show no more of an attack than this. Elsewhere than at home, it may be a backup's disk.
            if file.place.is_home:
                self._mark(file, True)
            if self.made_up_office_types and self._are_only_copies():
                self._show_if_bare("bare_copies", self.made_up_copies, example, count)

    def destruction(self, file: File) -> None:
        """A file that was there before has been overwritten, renamed or deleted."""
        self.destroyed += _is_a_loss(file)

    def restoration(self, file: File) -> None:
        """A deleted file is back."""
        self.destroyed = max(0, self.destroyed - _is_a_loss(file))

    def weigh_destruction(self, file: File) -> None:
        """The file's folder has lost a file, and has got a note or a file of an unknown type."""
        replacements = self.unknown_files if self.unknown_files <= 2 * self.destroyed else 0
        both = min(self.destroyed, max(replacements, self.notes))
        # A change of branch or a clean build destroys files too, but makes ordinary ones in their place.
        others = self.own_files.get(file.place.tree, 0) - self.notes
        self.is_raised |= both >= _FEW and 2 * others <= both

    def pair(self, pairs: int) -> None:
        """One more document is gone, and a file of an unknown type has its name."""
        # One original that goes says little beside a backup of hundreds, or beside an encryption tool's output.
        self.is_raised |= pairs > _FEW or 0 < self.made_up_copies == self.copies <= _SEVERAL

    def bin_emptied(self) -> None:
        """The recycle bin is being emptied, which nothing that fills a tree does."""
        self.has_emptied_bin = True
        self._weigh_grounds()

    def end(self) -> None:
        """The process has exited, so notes that are still alone will stay so."""
        self.is_raised |= self.only_notes_since is not None

    def _mark(self, file: File, is_bare: bool) -> None:
        trees, tree = self.is_bare, file.place.tree
        if tree not in trees and len(trees) >= TALLY_LIMIT:
            del trees[next(iter(trees))]
        trees[tree] = is_bare = is_bare and trees.get(tree, True)
        if is_bare:
            self.is_raised |= sum(trees.values()) >= SCATTERED_TREES

    def _weigh_grounds(self) -> None:
        if self.grounds + self.has_emptied_bin >= _ENOUGH_GROUNDS and self._are_mostly_notes():
            self.is_raised |= self.has_emptied_bin or self.notes >= _VERY_MANY

    def _are_mostly_notes(self) -> bool:
        return self.notes >= _MOST * (self.appeared - self.incidental - 1)

    def _are_only_notes(self, folders: int) -> bool:
        # A note's first folder has counted as a file of its own.
        return folders >= _NEARLY_ALL * (self.appeared - self.made_up_copies * self._are_copies_varied() - 1)

    def _are_copies_varied(self) -> bool:
        """A project may hold many a.txt.golden or b.pdf.import, but not for one office type after another."""
        return len(self.made_up_office_types) > 1

    def _are_only_copies(self) -> bool:
        return self.made_up_copies >= _NEARLY_ALL * (self.appeared - self.notes)

    def _show_if_bare(self, measure: str, value: int, example: str, count: Count) -> None:
        """A tree that gets nothing else is worth a question."""
        if value >= _SEVERAL and not self.is_raised:
            self.shown = [*self.shown, measure] if measure not in self.shown else self.shown
            count(measure, value, example)

    def _hide_unless_bare(self, count: Count) -> None:
        if not self.shown:
            return
        holds = {"bare_note_folders": self._are_only_notes(self.notes), "bare_copies": self._are_only_copies()}
        for measure in self.shown:
            if not holds[measure]:
                count(measure, 0, "")
        self.shown = [measure for measure in self.shown if holds[measure]]
        if not holds["bare_note_folders"]:
            self.only_notes_since = None


def _is_a_loss(file: File) -> bool:
    """Source trees lose pictures, tables and Markdown with every change of branch."""
    return file.extension == "txt" or file.extension not in types()["also_in_sources"]
