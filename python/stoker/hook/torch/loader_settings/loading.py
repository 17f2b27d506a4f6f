"""The part of a DataLoader that runs in a worker, so that any process can stand in for one."""

from __future__ import annotations

import random
import sys
from typing import Any, NamedTuple

from ..wrapping import torch
from .held_state import HeldState
from .state_digest import generator_state, global_generators

torch_worker = torch.utils.data._utils.worker


class Seat(NamedTuple):
    """Which worker of how many. With none, it is the trainer."""

    id: int
    workers: int
    seed: int = 1


class Loading(NamedTuple):
    dataset: Any
    collate: Any
    set_up: Any
    is_batched: bool
    drops_last: bool

    @classmethod
    def of(cls, loader: Any) -> Loading:
        parts = loader.dataset, loader.collate_fn, loader.worker_init_fn
        return cls(*parts, loader._auto_collation, loader.drop_last)

    @property
    def is_stream(self) -> bool:
        return isinstance(self.dataset, torch.utils.data.IterableDataset)

    def state(self) -> HeldState:
        return HeldState(self.dataset, self.collate, self.set_up)

    def fetcher(self) -> Any:
        fetching = torch.utils.data._utils.fetch
        kind = fetching._IterableDatasetFetcher if self.is_stream else fetching._MapDatasetFetcher
        return kind(self.dataset, self.is_batched, self.collate, self.drops_last)

    def worker_info(self, seat: Seat) -> Any:
        return torch_worker.WorkerInfo(
            id=seat.id, num_workers=seat.workers, seed=seat.seed + seat.id, dataset=self.dataset
        )


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % 2**32)


def global_generator_states() -> dict[str, int | None]:
    return {name: generator_state(each) for name, each in global_generators().items()}
