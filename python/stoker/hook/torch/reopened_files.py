"""Sees a line of one fetch open the same file again and again."""

from __future__ import annotations

import contextlib
import os
from collections import Counter, defaultdict
from types import FrameType

from ..core.channel import channel

_MOST_LOOKS = 400
_MOST_DESCRIPTORS = 256
_FREE_IN_A_ROW = 4
_NEARLY_ALL = 0.8


def _open_descriptors() -> set[int]:
    """Not a listing of /proc, which would take the lowest free number, as the next file will."""
    found = set()
    free = number = 0
    while free < _FREE_IN_A_ROW and number < _MOST_DESCRIPTORS:
        try:
            os.get_inheritable(number)
            found.add(number)
            free = 0
        except OSError:
            free += 1
        number += 1
    return found


class ReopenedFiles:
    def __init__(self) -> None:
        self._known = _open_descriptors()
        self.looks_left = _MOST_LOOKS
        self._place: tuple[str, int, str] | None = None
        self._opened: defaultdict[tuple[str, int, str], Counter[str]] = defaultdict(Counter)

    def look(self, users_frame: FrameType | None = None) -> None:
        """What is open now, and was not at the last look, was opened by the line before."""
        self.looks_left -= 1
        known = _open_descriptors()
        for number in known - self._known:
            with contextlib.suppress(OSError):  # Another thread may have closed it.
                path = os.readlink(f"/proc/self/fd/{number}")
                if self._place and path.startswith("/") and not path.startswith("/dev/"):
                    self._opened[self._place][path] += 1
        self._known = known
        if users_frame is not None:
            code = users_frame.f_code
            self._place = code.co_filename, users_frame.f_lineno, code.co_name

    def report(self) -> None:
        for (file, line, function), paths in self._opened.items():
            [(_, times)] = paths.most_common(1)
            if times > 1 and times >= _NEARLY_ALL * sum(paths.values()):
                channel.note_once("reopened", file=file, line=line, function=function)
