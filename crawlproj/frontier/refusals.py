"""Learns which folders of a site refuse visitors as a rule, such as a members' area."""

from collections import Counter

from crawlproj.parsing.urls import path_of

ROUTINE = 3  # confirmations, after which refusals are checked less
MOST_FOLDERS = 1_000


class RefusingFolders:
    """The root is never among them, since a refusal there cannot be told from a block of the whole site."""

    def __init__(self) -> None:
        self._confirmed: dict[str, Counter[str]] = {}  # by folder, then by problem
        self._suspected: set[tuple[str, str]] = set()

    def __bool__(self) -> bool:
        return any(max(problems.values()) >= ROUTINE for problems in self._confirmed.values())

    def is_routine(self, url: str, problem: str) -> bool:
        return self._confirmed.get(_folder(url), Counter())[problem] >= ROUTINE

    def confirm(self, url: str, problem: str) -> None:
        self._count(_folder(url), problem)

    def suspect(self, url: str, problem: str) -> None:
        """Learn of a refusal that counts if the next control page is well."""
        self._suspected.add((_folder(url), problem))

    def note_control(self, well: bool) -> None:
        for folder, problem in self._suspected if well else ():
            self._count(folder, problem)
        self._suspected.clear()

    def note_sound(self, url: str) -> None:
        self._suspected.clear()
        if self._confirmed:
            self._confirmed.pop(_folder(url), None)

    def _count(self, folder: str, problem: str) -> None:
        if folder and (folder in self._confirmed or len(self._confirmed) < MOST_FOLDERS):
            self._confirmed.setdefault(folder, Counter())[problem] += 1


def _folder(url: str) -> str:
    return path_of(url).rstrip("/").rpartition("/")[0]
