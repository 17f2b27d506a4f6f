"""Batches from a pack or from loose files, built by native threads."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stoker import _native
from stoker._checks import one_of, seed_bits, whole_number
from stoker._source import Path, Source, load_npy
from stoker._tensors import PinnedMemory, wrapper_for
from stoker.transforms import Transforms, describe

_SHUFFLES = {False: "none", True: "global", "blocks": "blocks"}
_MOST_THREADS = 1024


@dataclass
class _Position:
    epoch: int
    batch: int = 0


class Loader:
    """Iterates over batches, each a dict of tensors, with lists for text.

    Args:
        path: A pack, a folder, several folders that share keys, or a manifest.
        shuffle: True for a global shuffle, new in each epoch; "blocks" for slow disks.
        seed: With the epoch, it decides the order and every random transform.
        threads: By default this rank's share of the cores, up to 8. It changes only the speed.
        fields: The fields to read; by default all.
        transforms: Lists of transforms, by field or by a tuple of fields that move together.
        callback: Called with each batch on the iterating thread; its result is what is yielded.
        pad_value: What fills a varying axis up to the batch's longest: one number, or by field.
        bucket_by: Makes batches in which this field is of like length, by sorting
            `bucket_batches` batches' worth of the shuffled samples at a time.
        rank, world_size: By default those of torch.distributed, once it is initialised.
        even: Gives all ranks the same number of batches, by repeating ("pad") or leaving out
            ("drop") a few samples; with "none", each sample comes exactly once.
        pin_memory: Builds batches in PyTorch's pinned memory, where there is an accelerator.
        prefetch: Batches to keep ready, beyond one for each thread.
        block_bytes, buffer_bytes: For shuffle="blocks": the size of a read, and the memory used.
        root: The folder that a manifest's paths start from.
        verify: Check a value's checksum when it is first read, or "always".
    """

    def __init__(
        self,
        path: Path | Sequence[Path],
        batch_size: int = 1,
        *,
        shuffle: bool | Literal["blocks"] = False,
        seed: int = 0,
        threads: int | None = None,
        fields: Sequence[str] | None = None,
        transforms: Transforms | None = None,
        callback: Callable[[dict[str, Any]], Any] | None = None,
        framework: Literal["torch", "numpy"] = "torch",
        drop_last: bool = False,
        pad_value: float | Mapping[str, float] = 0,
        bucket_by: str | None = None,
        bucket_batches: int = 50,
        rank: int | None = None,
        world_size: int | None = None,
        even: Literal["pad", "drop", "none"] = "pad",
        pin_memory: bool = False,
        prefetch: int = 2,
        block_bytes: int = 8 << 20,
        buffer_bytes: int = 512 << 20,
        root: Path | None = None,
        verify: Literal["once", "always"] = "once",
    ) -> None:
        one_of("shuffle", shuffle, _SHUFFLES)
        one_of("even", even, ("pad", "drop", "none"))
        wrapper_for(framework)
        self.path = path
        self.batch_size = whole_number("batch_size", batch_size, 1)
        threads = _native.default_threads() if threads is None else threads
        self.threads = whole_number("threads", threads, 1, _MOST_THREADS)
        self.framework = framework
        self.callback = callback
        self.pin_memory = pin_memory and _can_pin(framework)
        self._given_ranks = _checked_ranks(rank, world_size)
        self._transforms = describe(transforms)
        # All that a saved position depends on, but for the ranks.
        self._order = {
            "batch_size": self.batch_size,
            "shuffle": _SHUFFLES[shuffle],
            "seed": seed_bits(seed),
            "drop_last": bool(drop_last),
            "even": even,
            "bucket_by": bucket_by or "",
            "bucket_batches": whole_number("bucket_batches", bucket_batches, 1),
            "block_bytes": whole_number("block_bytes", block_bytes, 1, 2**40),
            "buffer_bytes": whole_number("buffer_bytes", buffer_bytes, 1, 2**50),
        }
        self._source = Source(path, root, fields, verify)
        self._source.warn_of_notes()
        self.fields = list(self._source.kinds)
        self.classes = self._source.native.classes()
        self.samples = self._source.native.size()
        if not isinstance(pad_value, Mapping):
            pad_value = dict.fromkeys(self.fields if pad_value else (), pad_value)
        self._building = {
            "threads": self.threads,
            "prefetch": whole_number("prefetch", prefetch, 0, 2**16),
            "pad_values": {name: float(value) for name, value in pad_value.items()},
        }
        self._pipelines: dict[tuple[int, int], _native.Pipeline] = {}
        self._pipeline()
        self._next = _Position(0)  # Where the next iterator starts.
        self._current = self._next  # What `state_dict` saves.

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pipelines": {}}

    def _ranks(self) -> tuple[int, int]:
        # Asked each time, since a loader is often made before the process group is.
        return self._given_ranks or _distributed_ranks() or (0, 1)

    @property
    def rank(self) -> int:
        return self._ranks()[0]

    @property
    def world_size(self) -> int:
        return self._ranks()[1]

    def _pipeline(self) -> _native.Pipeline:
        ranks = self._ranks()
        if ranks not in self._pipelines:
            settings = {**self._order, **self._building, "rank": ranks[0], "world_size": ranks[1]}
            self._pipelines[ranks] = _native.Pipeline(
                self._source.native, self._transforms, settings
            )
        return self._pipelines[ranks]

    def __len__(self) -> int:
        """The batches that this rank gets in a whole epoch."""
        return self._pipeline().batches()

    def __iter__(self) -> "LoaderIterator":
        launched = os.environ.get("WORLD_SIZE", "1")
        if launched != "1" and not self._given_ranks and not _distributed_ranks():
            warnings.warn(
                f"stoker: WORLD_SIZE is {launched} but torch.distributed is not initialised, so "
                "every process reads all of the data; give the Loader rank= and world_size=",
                stacklevel=2,
            )
        self._current, self._next = self._next, _Position(self._next.epoch + 1)
        return LoaderIterator(self, self._current)

    def set_epoch(self, epoch: int) -> None:
        """Picks the order of the next pass. A position just loaded for that epoch is kept."""
        epoch = whole_number("epoch", epoch, 0, 2**62)
        if epoch != self._next.epoch:
            self._next = _Position(epoch)
        self._current = self._next

    def _order_state(self) -> dict[str, Any]:
        return {**self._order, "samples": self.samples, "world_size": self.world_size}

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch handed out. One rank's state serves them all."""
        return {"epoch": self._current.epoch, "batch": self._current.batch, **self._order_state()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on from there, with the same samples and the same random draws."""
        for name, value in self._order_state().items():
            if state.get(name) != value:
                raise ValueError(
                    f"the state was saved with {name}={state.get(name)!r} and this Loader has "
                    f"{value!r}, so it cannot resume exactly; set_epoch starts an epoch afresh"
                )
        epoch = whole_number("epoch", state["epoch"], 0, 2**62)
        batch = whole_number("batch", state["batch"], 0, 2**62)
        self._current = self._next = _Position(epoch, min(batch, len(self)))


class LoaderIterator:
    """One pass. Its threads end when it is exhausted or dropped."""

    def __init__(self, loader: Loader, position: _Position) -> None:
        self.loader = loader
        self._position = position
        self._pipeline = loader._pipeline()
        self._end = self._pipeline.batches()
        self._pinned = PinnedMemory() if loader.pin_memory else None
        self._wrap = self._pinned.wrap if self._pinned else wrapper_for(loader.framework)
        self._epoch: _native.Epoch | None = self._start()

    def _start(self) -> _native.Epoch:
        self._process = os.getpid()
        position = self._position
        return self._pipeline.epoch(position.epoch, position.batch, self._pinned is not None)

    def __iter__(self) -> "LoaderIterator":
        return self

    def __len__(self) -> int:
        return self._end

    def __next__(self) -> Any:
        loader, epoch = self.loader, self._epoch
        if epoch is None or self._position.batch >= self._end:
            self._epoch = None
            if loader._current is self._position:
                loader._current = loader._next
            raise StopIteration
        if self._process != os.getpid():  # Threads do not survive a fork.
            epoch = self._epoch = self._start()
        if self._pinned:
            self._pinned.supply(epoch)
        epoch.wait()
        self._position.batch += 1
        batch = epoch.take(self._wrap)
        for name in loader._source.npy_fields:
            batch[name] = [load_npy(file) for file in batch[name]]
        if loader.callback is None:
            return batch
        try:
            return loader.callback(batch)
        except StopIteration as stop:  # It would pass for the end of the epoch.
            raise RuntimeError("the Loader's callback raised StopIteration") from stop


def _can_pin(framework: str) -> bool:
    if framework != "torch":
        raise ValueError('pin_memory needs framework="torch"')
    if PinnedMemory.is_available():
        return True
    warnings.warn("stoker: there is no accelerator, so pin_memory does nothing", stacklevel=3)
    return False


def _checked_ranks(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if world_size is None or (rank is None and world_size != 1):
        raise ValueError("give both rank and world_size, or neither")
    world_size = whole_number("world_size", world_size, 1)
    return whole_number("rank", rank or 0, 0, world_size - 1), world_size


def _distributed_ranks() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return distributed.get_rank(), distributed.get_world_size()
