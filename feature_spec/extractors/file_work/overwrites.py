"""Documents whose content is replaced under the same name, which each sensor shows in its own way."""

import msgspec

from feature_spec.extractors.file_work.memory import TALLY_LIMIT, Count, Recent
from feature_spec.extractors.file_work.suspicion import SCATTERED_TREES
from feature_spec.knowledge.file_names import File, key_of, types


def is_peoples(file: File) -> bool:
    """Whether it is a document that a person keeps, and not a program's or a source file."""
    return file.is_document and not file.place.is_programs and file.extension not in types()["source_text"]


class Overwrites(msgspec.Struct, array_like=True, gc=False):
    """One burst's overwriting."""

    overwritten: int = 0
    rewritten: int = 0
    # Those that were then renamed or deleted.
    scrambled: int = 0
    # Documents that may as well be new copies. They count as overwritten once they are in several trees.
    doubtful: int = 0
    trees: list[int] = []
    # By folder: the document that the Security log last showed leaving it, and whether that had been written to.
    leaving: dict[int, tuple[int, bool]] = {}

    def certain(self, file: File, path: str, recent: Recent, count: Count) -> None:
        """A file that was there before has been written to."""
        if is_peoples(file) and recent.is_new("overwritten", file.folder, file.name):
            self.overwritten += 1
            count("documents_written_over", self.overwritten, path)

    def possible(self, file: File, path: str, recent: Recent, count: Count) -> None:
        """A file has been written or moved into place, and the log does not say what was there."""
        if not is_peoples(file) or not recent.is_new("rewritten", file.folder, file.name):
            return
        self.rewritten += 1
        self.doubtful += 1
        count("documents_rewritten", self.rewritten, path)
        if not self._are_scattered() and file.place.tree not in self.trees:
            self.trees.append(file.place.tree)
        if self._are_scattered():
            self.overwritten, self.doubtful = self.overwritten + self.doubtful, 0
            count("documents_written_over", self.overwritten, path)

    def only_staged(self, file: File, recent: Recent, count: Count) -> None:
        """A document was made, copied and deleted, so it replaced nothing."""
        if recent.forget("rewritten", file.folder, file.name):
            self.rewritten -= 1
            count("documents_rewritten", self.rewritten, "")

    def deleted_or_renamed(self, file: File, path: str, recent: Recent, count: Count) -> None:
        """The Security log shows both as a deletion."""
        if not is_peoples(file):
            return
        is_certain = recent.has("overwritten", file.folder, file.name)
        was_written = is_certain or recent.has("rewritten", file.folder, file.name)
        if len(self.leaving) >= TALLY_LIMIT:
            del self.leaving[next(iter(self.leaving))]
        name = key_of(file.folder, file.name)
        self.leaving[file.place.folder] = name, was_written
        if is_certain or (was_written and self._are_scattered()):
            self._count_scrambled(name, path, recent, count)

    def folder_written(self, folder: str, path: str, recent: Recent, count: Count) -> None:
        """A write to the folder that a document has just left is the rest of a rename. The new name is not logged."""
        if (left := self.leaving.pop(key_of(folder), None)) and recent.is_new("unseen", str(left[0])):
            count("documents_renamed_unseen", None, f"one in {path}")
            if left[1]:
                self._count_scrambled(left[0], f"one in {path}", recent, count)

    def _are_scattered(self) -> bool:
        return len(self.trees) >= SCATTERED_TREES

    def _count_scrambled(self, name: int, example: str, recent: Recent, count: Count) -> None:
        if recent.is_new("scrambled", str(name)):
            self.scrambled += 1
            # On a busy share, people rename or delete a few of the documents that they have just saved.
            if 2 * self.scrambled >= self.overwritten + self.doubtful:
                count("documents_overwritten_and_renamed", self.scrambled, example)
