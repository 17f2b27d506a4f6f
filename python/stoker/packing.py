"""Stores the items of a Python data set as a pack, so that its preprocessing need not run again."""

import contextlib
import functools
import math
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from stoker import _generators, _native
from stoker._checks import seed_bits, whole_number
from stoker._items import fetch_item
from stoker._native import Error
from stoker._probe import Fetch, probe
from stoker._receipts import Receipts
from stoker._shards import Difference, Shards
from stoker._spool import Spool, is_map_style
from stoker._workers import Count, NeedsOneProcess, run_tasks
from stoker.sources import Path

_ITEMS_COMPARED_HERE = 64


def pack(
    dataset: Any,
    path: Path,
    workers: int = 0,
    *,
    allow_random: bool = False,
    names: Sequence[str] | None = None,
    codec: str | Mapping[str, str] = "none",
    shuffle: bool = False,
    copies: int = 1,
    seed: int = 0,
) -> None:
    """Stores every item of a data set, or of any iterable. Called again, it resumes.

    Before the pack is finished, every item is fetched again and compared with what was stored.
    A pack that is finished already is compared too: it is kept if equal, and an error if not.
    Processes that call it with the same arguments share the work, and all return when it is done.
    An iterable is read once, by this process, into a scratch file beside the pack.

    Args:
        dataset: Its items are dicts or tuples of tensors, arrays, numbers, text or PIL images.
        workers: Forked processes that fetch items; with 0, this process does.
        allow_random: Pack even if an item differs from one fetch to the next.
        names: The fields' names, where items are tuples; by default "0", "1" and so on.
        codec: "none", "lz4" or "zstd", for all fields or by field.
        shuffle, copies, seed: Store the items in random order, in as many orders as `copies`.
    """
    workers = whole_number("workers", workers, 0, 1024)
    classes = getattr(dataset, "classes", None)
    by_field = [] if isinstance(codec, str) else [f"{name}={one}" for name, one in codec.items()]
    settings = {
        "classes": [str(name) for name in classes] if isinstance(classes, list) else [],
        "codecs": [codec] if isinstance(codec, str) else by_field,
        "shuffle": bool(shuffle),
        "copies": whole_number("copies", copies, 1, 1000),
        "seed": seed_bits(seed),
    }
    if is_map_style(dataset):
        fetch = functools.partial(fetch_item, dataset, names)
        return _store(fetch, len(dataset), path, settings, workers, allow_random, seed)
    with contextlib.closing(Spool(dataset, names, path, allow_random)) as spool:
        return _store(spool.fetch, len(spool), path, settings, 0, False, seed)


def _store(
    fetch: Fetch,
    samples: int,
    path: Path,
    settings: dict[str, Any],
    workers: int,
    allow_random: bool,
    seed: int,
) -> None:
    if samples == 0:
        raise Error("the data set is empty")
    start = functools.partial(
        _Packing, fetch, path, settings | {"samples": samples}, allow_random, seed
    )
    with _generators.restored_afterwards():
        try:
            return start(workers).run()
        except NeedsOneProcess as error:
            reason, failed_item = str(error), error.failed_item
        if failed_item is not None:
            fetch(failed_item)  # If it fails here too, the workers are not the cause.
        warnings.warn(f"stoker: packing goes on without workers, since {reason}", stacklevel=3)
        start(0).run()


def _uncounted(items: int) -> None:
    pass


class _Packing:
    """Writes shards and compares them with the data set, until one whole comparison passes.

    Every write comes before every fetch of that comparison, so the pack holds one version.
    """

    def __init__(
        self,
        fetch: Fetch,
        path: Path,
        settings: dict[str, Any],
        allow_random: bool,
        seed: int,
        workers: int,
    ) -> None:
        self._path = os.fspath(path)
        self._allow_random = allow_random
        self._workers = workers
        self._total = settings["samples"] * settings["copies"]

        # In a worker, so that what the data set opens on first use is not yet open at the fork.
        [(_, found)] = run_tasks(
            lambda *_: probe(fetch, settings["samples"], allow_random), [0], workers, _uncounted
        )
        self._packer = _native.Packer(os.fsencode(path), settings | vars(found))
        self._shards = Shards(self._packer, fetch, found, seed)
        self._receipts = Receipts(self._packer)
        self._written: set[int] = set()
        self._has_seen_a_change = False

    def run(self) -> None:
        was_finished = self._packer.adopt_finished()
        if self._shards.uncompared_fields and not was_finished:
            # Nothing could show that the shards of an earlier call are of the same data.
            for shard in set(range(len(self._packer.files()))) - set(self._packer.unwritten()):
                self._packer.pass_over(shard)
        while True:
            self._fill()
            is_finished = self._packer.adopt_finished()
            stale = self._compare(is_finished)
            if not stale and self._packer.finish():
                break
            if stale and is_finished:
                self._refuse(*stale.popitem())
            if stale and not self._packer.is_finished():
                self._discard(stale)
        if was_finished and self._shards.uncompared_fields:
            warnings.warn(
                f"stoker: {self._path!s} exists already and is kept, but these fields could not be "
                "compared with the data set, since no seed repeats them: "
                f"{', '.join(sorted(self._shards.uncompared_fields))}. If their source has "
                "changed, remove the pack and call again",
                stacklevel=4,
            )

    def _progress(self, verb: str) -> _native.Progress:
        return _native.Progress(verb, "item", self._total, _native.launcher_rank() == 0)

    def _fill(self) -> None:
        def fill(_: int, count: Count) -> list[int]:
            return self._shards.fill(count)

        unwritten = self._packer.unwritten()
        progress = self._progress("packed")
        progress.add_found_done(self._total - sum(unwritten.values()))
        fillers = range(min(len(unwritten), self._workers or 1))
        for _, shards in run_tasks(fill, fillers, self._workers, progress.add):
            self._written.update(shards)

    def _compare(self, is_finished: bool) -> dict[int, Difference]:
        """Stops at a difference that decides the outcome."""
        stale: dict[int, Difference] = {}
        left = set(range(len(self._packer.files())))
        first_rows = math.ceil(_ITEMS_COMPARED_HERE / len(left))
        shards = self._receipts.shards_to_compare(last=self._written)
        count = self._progress("compared").add
        with contextlib.closing(
            run_tasks(self._shards.compare, shards, self._workers, count)
        ) as results:
            for shard, difference in results:
                if difference is None:
                    # A rank cannot vouch for its own shards: its data may not be the others'.
                    if shard not in self._written:
                        self._receipts.leave(shard)
                elif is_finished or (shard in self._written and not self._allow_random):
                    return {shard: difference}
                else:
                    stale[shard] = difference
                if self._workers == 0:
                    left.remove(shard)
        # Other processes may agree with each other, and yet not get the items that this one does.
        for shard in [] if stale else sorted(left):
            if difference := self._shards.compare(shard, _uncounted, first_rows):
                stale[shard] = difference
        return stale

    def _refuse(self, shard: int, difference: Difference) -> None:
        if not difference.fields:
            raise Error(f"{difference.description}; remove the pack, and call again")
        if self._workers and not self._shards.compare(shard, _uncounted):
            raise NeedsOneProcess(f"in a worker, {difference.description}")
        self._packer.refuse_finished(difference.description)

    def _discard(self, stale: dict[int, Difference]) -> None:
        if own := [stale[shard] for shard in stale if shard in self._written]:
            self._judge_own_shards(own)
        for shard in stale:
            self._packer.pass_over(shard)
        self._written -= set(stale)

    def _judge_own_shards(self, differences: list[Difference]) -> None:
        first = differences[0]
        if not first.fields:
            raise Error(first.description)
        if self._workers:
            raise NeedsOneProcess(
                f"{first.description}. Workers may disturb each other, through a scratch file or "
                "shared memory"
            )
        if not self._allow_random:
            raise Error(
                f"{first.description}, so the pack is left unfinished. If the data changed while "
                "they were packed, call again when they are at rest. If the data set has a rare "
                "random step, pack without it, or pass allow_random=True"
            )
        # Once may be a change of the data. Twice is a random step too rare for the probe to see.
        if self._has_seen_a_change:
            self._shards.uncompared_fields.update(*(each.fields for each in differences))
        self._has_seen_a_change = True
