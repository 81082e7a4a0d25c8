"""One pass over a sandbox's list of tasks, which may shift between any two pages."""

from agent.sources.sandboxes.services import Entry, Page

_OVERLAP = 5
# A list that gives nothing new for this many pages is not being paged.
_MOST_IDLE_PAGES = 50
_MOST_TASKS = 1_000_000


class Sweep:
    """Sees every task that finished since `after`, and is in the list from the first page to the last.

    Each page is asked to begin inside the one before. If it holds nothing that has been seen, the list has shifted and
    something may lie between the two, so the sweep steps back.
    """

    def __init__(self, after: float, page_size: int) -> None:
        self.after, self._page_size = after, page_size
        self.offset = self.pages = 0
        # The keys of all the tasks that were seen, and of those among them that finished since `after`.
        self._seen: set[str] = set()
        self.found: set[str] = set()
        self.is_done = False
        self._longest_page = self._idle_pages = 0

    @property
    def is_endless(self) -> bool:
        """Whether the service will never give a last page."""
        return self._idle_pages > _MOST_IDLE_PAGES or len(self._seen) > _MOST_TASKS

    def take(self, page: Page) -> None:
        """Move on from the page at `offset`. When the sweep is done, `offset` is the length of the list."""
        keys, count = {entry.key for entry in page.entries}, len(page.entries)
        self.pages += 1
        self._longest_page = max(self._longest_page, count)
        self._idle_pages = self._idle_pages + 1 if keys <= self._seen else 0
        if self.offset and keys.isdisjoint(self._seen):
            self.offset = max(0, self.offset - self._longest_page)
            return
        self._seen |= keys
        self.found.update(entry.key for entry in page.since(self.after))
        is_short = count < (self._longest_page if page.is_cut else self._page_size)
        self.is_done = is_short or count <= 1 or self._has_gone_past(page.entries)
        self.offset += count - (0 if self.is_done else min(_OVERLAP, count // 2))

    def _has_gone_past(self, entries: list[Entry]) -> bool:
        """Only if the page itself shows that the list goes back in time. One odd date does not end a sweep."""
        times = [entry.time for entry in entries if entry.time is not None]
        return len(times) > 1 and times[0] >= times[-1] and max(times[-_OVERLAP:]) < self.after
