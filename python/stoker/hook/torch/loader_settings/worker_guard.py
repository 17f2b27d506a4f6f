"""Watches each fetch in a real worker, since a hazard may first show at any item."""

from __future__ import annotations

import pickle
import sys
from dataclasses import dataclass, field
from multiprocessing.reduction import ForkingPickler
from typing import Any

from ...core.guard import hide_this_frame
from ..wrapping import torch
from .hazards import Hazard
from .held_state import HeldState, Stamp, data_files, stamp_of
from .isolation import Inheritance, Isolation
from .layout import Change


@dataclass
class Delivery:
    """A batch, and what its fetch touched."""

    number: int
    worker: int = 0
    batch: Any = None
    ends_shard: bool = False
    hazard: Hazard | None = None
    changed: set[str] = field(default_factory=set)
    moved_files: set[str] = field(default_factory=set)
    opened: dict[str, Stamp | None] = field(default_factory=dict)  # The most used first.
    pinning_error: Exception | None = None

    def pin_memory(self, device: Any = None) -> Delivery:
        try:
            self.batch = torch.utils.data._utils.pin_memory.pin_memory(self.batch, device)
        except Exception as error:
            self.pinning_error = error
        return self


class _Pickled:
    """A batch that fails to pickle in the queue's thread is dropped, and the loop then hangs."""

    def __init__(self, delivery: Delivery) -> None:
        self._bytes = bytes(ForkingPickler.dumps(delivery))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._bytes,)


class Guard:
    """Takes the place of worker_init_fn, and from there of the worker's fetcher."""

    def __init__(self, set_up: Any, change: Change, state: HeldState | None, forks: bool) -> None:
        self._set_up = set_up
        self._change = change
        self._state = state if forks else None
        self._inherited = Inheritance.now() if forks and change.needs_watching else None

    def __call__(self, worker: int) -> None:
        self._worker = worker
        self._is_set_up = False
        self._kinds = torch.utils.data._DatasetKind
        self._create_fetcher = self._kinds.create_fetcher
        self._kinds.create_fetcher = staticmethod(self._begin_pass)
        if not self._change.needs_watching and self._set_up:
            self._set_up(worker)

    def _begin_pass(self, *arguments: Any) -> Any:
        if sys._getframe(1).f_code.co_name != "_worker_loop":  # A loader inside the data set.
            return self._create_fetcher(*arguments)
        self._arguments = arguments
        self._fetcher: Any = None
        self._has_ended = False
        return self

    def fetch(self, task: tuple[int, Any]) -> Any:
        if self._has_ended:
            raise StopIteration
        number, index = task
        delivery = Delivery(number, self._worker)
        try:
            if not self._change.needs_watching:
                self._fetch(index, delivery)
                return delivery
            self._fetch_watched(index, delivery)
        except Hazard as hazard:
            return Delivery(number, hazard=hazard)
        except Exception as error:
            if self._change.moves_items:
                return Delivery(number, hazard=Hazard("fails", type(error).__name__))
            hide_this_frame(error)
            raise
        try:
            return _Pickled(delivery) if self._change.crosses_the_trainer else delivery
        except Exception as error:
            return Delivery(number, hazard=Hazard("unsendable", type(error).__name__))

    def _fetch(self, index: Any, delivery: Delivery) -> None:
        self._fetcher = self._fetcher or self._create_fetcher(*self._arguments)
        try:
            delivery.batch = self._fetcher.fetch(index)
        except StopIteration:
            if self._arguments[0] != self._kinds.Iterable:
                raise
            delivery.ends_shard = self._has_ended = True

    def _start_watching(self, delivery: Delivery) -> None:
        _, dataset, _, collate, _ = self._arguments
        self._is_set_up = True
        self._isolation = isolation = Isolation(self._inherited)
        self._watched = state = self._state or HeldState(dataset, collate, self._set_up)
        self._last_opened: set[str] = set()
        self._reported: set[str] = set()
        if self._change.starts_sharing:
            isolation.forbid_sharing(state)
        if self._change.crosses_the_trainer:
            isolation.forbid_gpu()
        unseeded = {each: each.known for each in state.generators()}
        if self._set_up:
            with isolation.loading():
                self._set_up(self._worker)
            state.changed_by_fetch(None)
            self._note_sources(delivery)
            delivery.changed.add("worker_init_fn")
        # Those that worker_init_fn seeds or loading makes are this worker's own.
        self._shared = {each.place.name for each in unseeded if each.known == unseeded[each]}

    def _fetch_watched(self, index: Any, delivery: Delivery) -> None:
        if not self._is_set_up:
            self._start_watching(delivery)
        with self._isolation.loading():
            self._fetch(index, delivery)
        for place, kind, _ in self._watched.changed_by_fetch(index):
            if kind != "generator":
                delivery.changed.add(place.name)
            elif place.name in self._shared:
                delivery.hazard = Hazard("generator", place.name)
        delivery.moved_files = set(self._isolation.moved_files())
        self._note_sources(delivery)

    def _note_sources(self, delivery: Delivery) -> None:
        opened = self._isolation.opened
        for path in sorted(opened, key=lambda path: path not in self._last_opened):
            delivery.opened.setdefault(path, opened[path])
        self._last_opened = set(opened)
        if self._change.starts_persisting and delivery.changed - self._reported:
            self._reported |= delivery.changed  # It may have opened a handle, in C, to keep.
            known = self._inherited.offsets if self._inherited else {}
            for descriptor, path in data_files().items():
                if descriptor not in known:
                    delivery.opened.setdefault(path, stamp_of(path))
