"""Plays one worker in a side process, and tells what its fetches gave and touched."""

from __future__ import annotations

import itertools
import os
import stat
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from multiprocessing.reduction import ForkingPickler
from time import monotonic
from typing import Any

from ...core.places import HOOK_PACKAGE
from ..wrapping import torch
from .hazards import Hazard
from .isolation import Isolation
from .loading import Loading, Seat, global_generator_states, seed_global_generators, torch_worker
from .state_digest import digest, is_array
from .state_readers import read_outside

_FEWEST_ITEMS = 2
_STREAM_SECONDS = 1
_WEB_CLIENTS = ("http", "httpcore", "urllib3", "aiohttp", "aiohappyeyeballs")


@dataclass
class Fetch:
    """One batch of a map-style data set, or the start of one pass over a stream."""

    items: list[int] = field(default_factory=list)  # Digests.
    rows: list[int] = field(default_factory=list)  # Of a stream's items, if they are batches.
    has_ended: bool = False
    declared_length: int | None = None
    generators: dict[str, int | None] = field(default_factory=dict)  # Global, afterwards.
    drew_from: set[str] = field(default_factory=set)
    changed: dict[str, int] = field(default_factory=dict)  # All so far: names, and digests.
    own_generators_used: set[str] = field(default_factory=set)


@dataclass
class Outcome:
    seeds: dict[str, int | None] = field(default_factory=dict)  # After worker_init_fn.
    set_up: set[str] = field(default_factory=set)  # What worker_init_fn changed.
    fetches: list[Fetch] = field(default_factory=list)
    asked_how_many_workers: bool = False
    moved_files: set[str] = field(default_factory=set)
    read_outside: str | None = None


@dataclass
class Rehearsal:
    loading: Loading
    seat: Seat
    script: list[tuple[Any, int]]  # What to fetch, and the global seed for it.
    looks_for_readers: bool = False

    def __call__(self, isolation: Isolation) -> Iterator[Outcome | None]:
        """Yields None after each fetch, to show that it is alive, and then the outcome."""
        self._isolation = isolation
        self._outcome = outcome = Outcome()
        self._state = self.loading.state()
        self._changes: dict[tuple[str, str], Any] = {}
        self._offsets: dict[str, int] = {}
        isolation.forbid_sharing(self._state)
        if self.loading.is_stream:
            sys.addaudithook(self._forbid_live_sources)
        self._take_seat()
        for index, seed in self.script:
            seed_global_generators(seed)
            before = global_generator_states()
            with isolation.loading():
                fetch = self._read_stream(index) if self.loading.is_stream else self._fetch(index)
            fetch.generators = global_generator_states()
            fetch.drew_from = {name for name in before if before[name] != fetch.generators[name]}
            self._note_changes(fetch)
            outcome.fetches.append(fetch)
            yield None
        if self.looks_for_readers:
            outcome.read_outside = read_outside([*self._changes.values()], self._state.reach.code)
        yield outcome

    def _take_seat(self) -> None:
        seat, outcome = self.seat, self._outcome
        seed_global_generators(seat.seed + seat.id)
        known = {id(each): each.known for each in self._state.generators()}
        if seat.workers:
            torch_worker._worker_info = _noting_questions(self.loading.worker_info(seat), outcome)
        if seat.workers and self.loading.set_up:
            with self._isolation.loading():
                self.loading.set_up(seat.id)
            changes = self._state.changed_by_fetch(None, wholly=True)
            outcome.set_up = {each.place.name for each in changes}
        outcome.seeds = global_generator_states()
        for each in self._state.generators():
            if known.get(id(each)) != each.known:
                outcome.seeds[each.place.name] = each.known

    def _fetch(self, index: Any) -> Fetch:
        batch = self.loading.fetcher().fetch(index)
        try:
            if self.seat.workers:
                ForkingPickler.dumps(batch)
        except Exception as error:
            raise Hazard("unsendable", type(error).__name__) from None
        return Fetch([digest(batch)])

    def _read_stream(self, most: int | None) -> Fetch:
        stream = iter(self.loading.dataset)
        fetch = Fetch(declared_length=_declared_length(stream))
        deadline = None
        for item in stream:
            fetch.items.append(digest(item))
            fetch.rows += [] if self.loading.is_batched else _row_digests(item)
            deadline = deadline or monotonic() + _STREAM_SECONDS
            count = len(fetch.items)
            if count == most or (count >= _FEWEST_ITEMS and monotonic() > deadline):
                return fetch
        fetch.has_ended = True
        return fetch

    def _note_changes(self, fetch: Fetch) -> None:
        for each in self._state.changed_by_fetch(None, wholly=True):
            if each.kind != "generator":
                self._changes[each.place.name, each.kind] = each
            elif each.place.name in self._outcome.seeds:
                fetch.drew_from.add(each.place.name)
            else:
                fetch.own_generators_used.add(each.place.name)
        self._offsets.update(self._isolation.moved_files())
        self._outcome.moved_files = set(self._offsets)
        # A position moves with a library's buffering too. If it matters, the items show it.
        fetch.changed = dict.fromkeys(self._offsets, 0)
        for (name, kind), each in self._changes.items():
            is_handle = kind == "position" or hasattr(type(each.value), "close")
            fetch.changed[name] = fetch.changed.get(name, 0) ^ (
                0 if is_handle else digest(each.value)
            )

    def _forbid_live_sources(self, event: str, args: tuple[Any, ...]) -> None:
        """What is read from a queue is gone. A web server is taken to serve a file again."""
        if event == "open" and type(args[0]) is not int and os.path.exists(args[0]):
            if stat.S_ISFIFO(os.stat(args[0]).st_mode):
                self._isolation.stop("live-source")
        elif event in ("socket.connect", "socket.bind"):
            frame: Any = sys._getframe()
            while frame and not str(frame.f_globals.get("__name__")).startswith(_WEB_CLIENTS):
                frame = frame.f_back
            if frame is None:
                self._isolation.stop("live-source")


def _noting_questions(info: Any, outcome: Outcome) -> Any:
    def get(self: Any, name: str) -> Any:
        asker = str(sys._getframe(1).f_globals.get("__name__"))
        outcome.asked_how_many_workers |= name == "num_workers" and HOOK_PACKAGE not in asker
        return object.__getattribute__(self, name)

    type(info).__getattribute__ = get  # type: ignore[assignment]
    return info


def _declared_length(stream: Any) -> int | None:
    """A limit that each worker would apply to itself, if the stream shows one."""
    if type(stream) is not itertools.islice or "__reduce__" not in vars(itertools.islice):
        return None
    reduced: Any = stream.__reduce__()
    _, start, stop, step = reduced[1]
    return None if stop is None else len(range(start, stop, step))


def _row_digests(item: Any) -> list[int]:
    """If the item is a batch: one for each sample."""
    columns = list(item.values()) if isinstance(item, Mapping) else item
    if not isinstance(columns, (list, tuple)):
        columns = [columns]
    lengths = {
        len(each)
        if isinstance(each, (list, tuple))
        or ((is_array(each) or isinstance(each, torch.Tensor)) and each.ndim)
        else None
        for each in columns
    }
    if len(lengths) == 1 and None not in lengths:
        return [hash(tuple(map(digest, row))) for row in zip(*columns, strict=False)]
    return [digest(each) for each in item] if type(item) is list else [digest(item)]
