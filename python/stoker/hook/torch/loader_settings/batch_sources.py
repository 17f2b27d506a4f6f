"""Where a guarded pass gets its batches: from PyTorch's workers, or from the trainer itself."""

from __future__ import annotations

import copy
import multiprocessing
from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

from ..wrapping import torch
from .held_state import HeldState, Stamp
from .layout import Change
from .loading import Loading, Seat, seed_global_generators, torch_worker
from .state_digest import global_generators
from .worker_guard import Delivery, Guard

Tasks = Iterable[tuple[int, Any]]


def context_of(loader: Any) -> Any:
    """Asks in a way that leaves the job free to call `set_start_method` later."""
    method = multiprocessing.get_start_method(allow_none=True)
    default = multiprocessing.get_context(method or multiprocessing.get_all_start_methods()[0])
    return loader.multiprocessing_context or default


class Workers:
    """PyTorch's own iterator, made from a copy of the loader."""

    def __init__(
        self, loader: Any, change: Change, tasks: Tasks, state: HeldState | None, seeder: Any
    ) -> None:
        self.change = change
        self.state = state
        self.kept_files: dict[str, Stamp | None] = {}  # Those whose contents workers may hold.
        context = (
            context_of(loader) if change.own.num_workers else multiprocessing.get_context("fork")
        )
        forks = context.get_start_method() == "fork"
        stand_in = object.__new__(torch.utils.data.DataLoader)
        vars(stand_in).update(
            vars(loader),
            **change.new._asdict(),
            worker_init_fn=Guard(loader.worker_init_fn, change, state, forks),
            generator=seeder,
            _DataLoader__multiprocessing_context=context,
            _IterableDataset_len_called=None,
        )
        vars(stand_in)["batch_sampler" if loader._auto_collation else "sampler"] = tasks
        if not change.own.num_workers:
            vars(stand_in).update(in_order=True, timeout=0)
        self.iterator = torch.utils.data.dataloader._MultiProcessingDataLoaderIter(stand_in)

    def resume(self, loader: Any, tasks: Tasks) -> None:
        self.iterator._index_sampler = tasks
        self.iterator._reset(loader)

    def next(self) -> Delivery:
        delivery: Delivery = self.iterator._next_data()
        return delivery

    def close(self) -> None:
        self.iterator._shutdown_workers()


class InTrainer:
    def __init__(self, loading: Loading, tasks: Tasks) -> None:
        self._fetcher = loading.fetcher()
        self._tasks = iter(tasks)

    def next(self) -> Delivery:
        number, index = next(self._tasks)
        return Delivery(number, batch=self._fetcher.fetch(index))

    def close(self) -> None:
        self._fetcher = None


class ShardsInTrainer:
    """Finishes a pass over a stream that several workers began.

    What they delivered is not the start of any other reader's stream. So each one's shard is read
    again here, with that worker's seed, and what it had delivered is passed over.
    """

    def __init__(
        self, loading: Loading, tasks: Tasks, seats: list[Seat], done: Counter[int], is_set_up: bool
    ) -> None:
        self._tasks = iter(tasks)
        self._shards = deque(_Shard(loading, seat, done[seat.id], is_set_up) for seat in seats)

    def next(self) -> Delivery:
        number, index = next(self._tasks)
        while self._shards:
            self._shards.rotate(-1)
            try:
                return Delivery(number, batch=self._shards[-1].fetch(index))
            except StopIteration:
                self._shards.pop()
        raise StopIteration

    def close(self) -> None:
        self._shards.clear()


class _Shard:
    def __init__(self, loading: Loading, seat: Seat, delivered: int, is_set_up: bool) -> None:
        self._loading = (
            loading._replace(dataset=copy.copy(loading.dataset)) if is_set_up else loading
        )
        self._seat = seat
        self._delivered = delivered
        self._fetcher: Any = None
        self._generators: dict[str, Any] = {}

    def fetch(self, index: Any) -> Any:
        trainers = _swap_global_generators(self._generators)
        torch_worker._worker_info = self._loading.worker_info(self._seat)
        try:
            if self._fetcher is None:
                self._catch_up(index)
            return self._fetcher.fetch(index)
        finally:
            torch_worker._worker_info = None
            self._generators = _swap_global_generators(trainers)

    def _catch_up(self, index: Any) -> None:
        worker, _, seed = self._seat
        seed_global_generators(seed + worker)
        if numpy := global_generators().get("numpy.random"):
            numpy.seed(torch_worker._generate_state(seed, worker))
        if self._loading.set_up:
            self._loading.set_up(worker)
        self._fetcher = self._loading.fetcher()
        for _ in range(self._delivered):
            self._fetcher.fetch(index)


def _swap_global_generators(states: dict[str, Any]) -> dict[str, Any]:
    old = {}
    for name, generator in global_generators().items():
        get, put = ("getstate", "setstate") if name == "random" else ("get_state", "set_state")
        old[name] = getattr(generator, get)()
        if name in states:
            getattr(generator, put)(states[name])
    return old
