"""Lets the ranks of one job divide the comparing of a pack's shards, by files in its folder."""

import contextlib
import hashlib
import os
import random
import uuid
from collections.abc import Iterator
from pathlib import Path

from stoker import _native

# These tell one job from another, whose data set may be another version.
_JOB_VARIABLES = (
    "TORCHELASTIC_RUN_ID",
    "MASTER_ADDR",
    "MASTER_PORT",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "PMIX_NAMESPACE",
)


class Receipts:
    def __init__(self, packer: _native.Packer) -> None:
        self._packer = packer
        self._folder = Path(os.fsdecode(packer.work_folder()))
        self._rank = _native.launcher_rank()
        self._from_earlier_calls = self._listed()
        self._prefix = ""

    def shards_to_compare(self, last: set[int]) -> Iterator[int]:
        """Leaves out those that another rank has found right by the time it is their turn."""
        # A receipt holds only for this set of shards: the data may change before one is rewritten.
        subject = [os.environ.get(name) for name in _JOB_VARIABLES], self._packer.files()
        self._prefix = f"compared{hashlib.sha256(repr(subject).encode()).hexdigest()[:32]}"
        shards = list(range(len(self._packer.files())))
        random.Random(self._rank).shuffle(shards)
        by_others: set[int] = set()
        for shard in sorted(shards, key=last.__contains__):
            by_others |= self._left_by_others()
            if by_others and self._packer.is_finished():  # That has removed the receipts.
                return
            if shard not in by_others:
                yield shard

    def leave(self, shard: int) -> None:
        with contextlib.suppress(OSError):  # A finished pack has no such folder.
            (self._folder / f"{self._prefix}-{shard}-{self._rank}-{uuid.uuid4().hex}").touch()

    def _left_by_others(self) -> set[int]:
        names = self._listed() - self._from_earlier_calls
        parts = [name.split("-") for name in names if name.startswith(self._prefix)]
        return {int(shard) for _, shard, rank, _ in parts if int(rank) != self._rank}

    def _listed(self) -> set[str]:
        try:
            return set(os.listdir(self._folder))
        except OSError:
            return set()
