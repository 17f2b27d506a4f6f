"""Which processes share a Loader's samples, and whether they all read their shares."""

import hashlib
import os
import sys
import time
import warnings
from collections import Counter
from typing import Any

from stoker._checks import whole_number

# Rank 0 is the one that validates alone, and also the one that the others must wait for.
_SECONDS_FOR_RANK_0_ALONE = 60.0
_SECONDS_FOR_A_LATE_RANK = 1800.0
_SECONDS_IN_SILENCE = 10.0

_begun: Counter[str] = Counter()
_finished: Counter[str] = Counter()
_has_parents_store = False


def checked_ranks(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if world_size is None or (rank is None and world_size != 1):
        raise ValueError("give both rank and world_size, or neither")
    world_size = whole_number("world_size", world_size, 1)
    return whole_number("rank", rank or 0, 0, world_size - 1), world_size


def distributed_ranks() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return distributed.get_rank(), distributed.get_world_size()


def in_dataloader_worker() -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and data.get_worker_info() is not None


def _note_fork() -> None:
    global _has_parents_store
    _has_parents_store = distributed_ranks() is not None


os.register_at_fork(after_in_child=_note_fork)


def _store() -> Any:
    """The process group's key-value store. Using it is no collective, so it upsets none."""
    distributed = sys.modules["torch.distributed"]
    if _has_parents_store or distributed.get_backend() in ("mpi", "fake"):
        return None
    return distributed.distributed_c10d._get_default_store()


class RollCall:
    """One rank's part in a pass that torch.distributed's ranks divide between them.

    `order` is all that they must have in common for their shares to make up the whole.
    """

    def __init__(self, order: object, ranks: tuple[int, int]) -> None:
        self._rank, self._world_size = ranks
        self._name = "stoker/" + hashlib.sha256(repr(order).encode()).hexdigest()[:32]
        _begun[self._name] += 1
        self._count(_begun[self._name], 1)

    def _count(self, nth_pass: int, add: int) -> int:
        store = _store() if distributed_ranks() else None
        try:
            return int(store.add(f"{self._name}/{nth_pass}", add)) if store else self._world_size
        except RuntimeError:  # The store ends with rank 0, which waited for all the others.
            return self._world_size

    def require_all(self, uneven_batches: int | None) -> None:
        """Waits until every rank has begun as many such passes as this one is finishing."""
        _finished[self._name] += 1
        nth_pass = _finished[self._name]
        if uneven_batches is not None:
            # In an endless loop, ranks with one more batch in each pass fall behind.
            nth_pass = max(1, (nth_pass * uneven_batches - 2) // (uneven_batches + 1) + 1)
        start, has_warned = time.monotonic(), False
        while (present := self._count(nth_pass, 0)) < self._world_size:
            waited = time.monotonic() - start
            is_alone = self._rank == 0 and present == 1
            if waited > (_SECONDS_FOR_RANK_0_ALONE if is_alone else _SECONDS_FOR_A_LATE_RANK):
                _finished[self._name] -= 1
                raise RuntimeError(f"after {waited:.0f} s, {self._describe(present)}")
            if waited > _SECONDS_IN_SILENCE and not has_warned:
                warnings.warn(f"stoker: waiting, since {self._describe(present)}", stacklevel=4)
                has_warned = True
            time.sleep(min(0.001 + waited / 10, 0.5))

    def _describe(self, present: int) -> str:
        return (
            f"only {present} of {self._world_size} ranks began this pass over the Loader, and rank "
            f"{self._rank} has read only its own share. To read all of the data on one rank, give "
            "the Loader world_size=1. Ranks that share a pass need the same data, batch_size, seed "
            "and epoch (see set_epoch). If they are merely far apart in time, give rank= and "
            "world_size=, and none will wait"
        )
