"""What a loader's data set, collate_fn and worker_init_fn hold, and what has changed in it."""

from __future__ import annotations

import fcntl
import functools
import os
from typing import Any

from ...core.own_offsets import read_offsets
from ...core.places import HOOK_FOLDER
from ..wrapping import torch
from .state_reach import Reach
from .state_watches import Difference, Place, Reading, Watch

_WATCHES_AT_EACH_LOOK = 4096

Stamp = tuple[int, int, int]


def stamp_of(file: str | int) -> Stamp | None:
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def path_of(descriptor: int) -> str:
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}").removesuffix(" (deleted)")
    except OSError:
        return ""


def data_files() -> dict[int, str]:
    """The files that are open for reading, without shared memory and the kernel's own."""
    paths = {descriptor: path_of(descriptor) for descriptor in read_offsets()}
    not_data = ("/dev/shm/torch_", "/dev/shm/pym-", "/memfd:", "/proc/", "/sys/")
    hooks = os.path.dirname(HOOK_FOLDER)
    return {each: path for each, path in paths.items() if not path.startswith((*not_data, hooks))}


class HeldState:
    def __init__(self, dataset: Any, collate: Any, set_up: Any) -> None:
        self._dataset = dataset
        self.reach = Reach()
        self.reach.follow((dataset, collate, set_up), Place("dataset"))
        self._files = list(self._watch_open_files())
        self._followed: set[str] = set()
        self._turn = 0

    def _watch_open_files(self) -> list[Watch]:
        """A C library's handle shows no path, so any open file may be the data set's."""
        watches: list[Watch] = []
        for descriptor, path in data_files().items():
            flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
            is_read_only = flags & os.O_ACCMODE == os.O_RDONLY
            if is_read_only or (self.reach.holds_handles and not flags & os.O_APPEND):
                stamp = functools.partial(stamp_of, path)
                watches.append(Reading(stamp, Place(os.path.basename(path)), "file"))
        return watches

    def generators(self) -> list[Reading]:
        watches = self.reach.watches
        return [each for each in watches if isinstance(each, Reading) and each.kind == "generator"]

    def changed_by_trainer(self, index: Any = None, wholly: bool = False) -> list[str]:
        """The names of what changed. A file's position is of no account, as fetches set theirs."""
        found = self._look(index, wholly)
        found += [each for watch in self._files for each in watch.look((), wholly)]
        return [each.place.name for each in found if each.kind != "position"]

    def changed_by_fetch(self, index: Any, wholly: bool = False) -> list[Difference]:
        """Only the first thing that a fetch adds to a place is watched: a cache grows for ever."""
        found = self._look(index, wholly)
        for each in found:
            if each.place.name not in self._followed and not each.place.is_private:
                self._followed.add(each.place.name)
                self.reach.follow(each.value, each.place)
        return [each for each in found if not each.place.is_private]

    def _look(self, index: Any, wholly: bool) -> list[Difference]:
        watches = self.reach.watches
        if not wholly and len(watches) > _WATCHES_AT_EACH_LOOK:
            half = _WATCHES_AT_EACH_LOOK // 2
            self._turn = self._turn + half if self._turn + half < len(watches) else half
            watches = watches[:half] + watches[self._turn : self._turn + half]
        rows = self._rows_read_for(index)
        return [each for watch in watches for each in watch.look(rows, wholly)]

    def _rows_read_for(self, index: Any) -> list[int]:
        rows = [each for each in (index if type(index) is list else [index]) if type(each) is int]
        dataset = self._dataset
        while type(dataset) is torch.utils.data.Subset:
            chosen, dataset = dataset.indices, dataset.dataset
            rows = [int(chosen[row]) for row in rows if row < len(chosen)]
        return rows
