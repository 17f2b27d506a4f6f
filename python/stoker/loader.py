"""Batches from a pack or from loose files, built by native threads."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from stoker import _native
from stoker._checks import one_of, seed_bits, whole_number
from stoker._classes import Classes
from stoker._progress import Pass, Position, Progress
from stoker._ranks import RollCall, checked_ranks, distributed_ranks, in_dataloader_worker
from stoker._source import Path, Source, load_npy
from stoker._tensors import PinnedMemory, import_torch, wrapper_for
from stoker.transforms import Transforms, describe, is_random

_SHUFFLES = {False: "none", True: "global", "blocks": "blocks"}
_MOST_THREADS = 1024


class Loader:
    """Iterates over batches, each a dict of tensors, with lists for text.

    Args:
        path: A pack, a folder, several folders that share keys, or a manifest.
        shuffle: True for a global shuffle, new in each epoch; "blocks" for slow disks.
        seed: With the epoch, it decides the order and every random transform. By default it is
            drawn from PyTorch's generator, so torch.manual_seed governs it. It is 0 for ranks,
            which must agree on it, and with framework="numpy".
        threads: By default this rank's share of the cores, up to 8. It changes only the speed.
        fields: The fields to read; by default all.
        transforms: Lists of transforms, by field or by a tuple of fields that move together.
        callback: Called with each batch on the iterating thread; its result is what is yielded.
        pad_value: What fills a varying axis up to the batch's longest: one number, or by field.
        bucket_by: Makes batches in which this field is of like length, by sorting
            `bucket_batches` batches' worth of the shuffled samples at a time.
        rank, world_size: By default those of torch.distributed, once it is initialised; every
            rank must then make each pass. With world_size=1, one rank reads everything.
        even: Gives all ranks the same number of batches, by repeating ("pad") or leaving out
            ("drop") a few samples; with "none", each sample comes exactly once.
        pin_memory: Builds batches in PyTorch's pinned memory, where there is an accelerator.
        prefetch: Batches to keep ready, beyond one for each thread.
        block_bytes, buffer_bytes: For shuffle="blocks": the size of a read, and the memory used.
        root: The folder that a manifest's paths start from.
        verify: Check a value's checksum when it is first read, or "always".
        classes: The names of the classes in the order of their numbers, such as another Loader's.
        skip_unsupported: Leaves out samples in formats that Stoker does not read, such as WebP.
    """

    def __init__(
        self,
        path: Path | Sequence[Path],
        batch_size: int = 1,
        *,
        shuffle: bool | Literal["blocks"] = False,
        seed: int | None = None,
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
        classes: Classes | None = None,
        skip_unsupported: bool = False,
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
        self._given_ranks = checked_ranks(rank, world_size)
        self._transforms = describe(transforms)
        self._is_random = bool(shuffle) or is_random(self._transforms)
        self._given_seed = None if seed is None else seed_bits(seed)
        self._seeds: dict[int, int] = {}  # Drawn or loaded, by world size.
        # All that a saved position depends on, but for the ranks and the seed.
        self._order = {
            "batch_size": self.batch_size,
            "shuffle": _SHUFFLES[shuffle],
            "drop_last": bool(drop_last),
            "even": even,
            "bucket_by": bucket_by or "",
            "bucket_batches": whole_number("bucket_batches", bucket_batches, 1),
            "block_bytes": whole_number("block_bytes", block_bytes, 1, 2**40),
            "buffer_bytes": whole_number("buffer_bytes", buffer_bytes, 1, 2**50),
        }
        self._source = Source(path, root, fields, verify, classes, skip_unsupported)
        self._source.warn_of_notes()
        self.fields = list(self._source.kinds)
        self.classes = list(self._source.classes)
        self.samples = self._source.native.size()
        if not isinstance(pad_value, Mapping):
            pad_value = dict.fromkeys(self.fields if pad_value else (), pad_value)
        self._building = {
            "threads": self.threads,
            "gives_lengths": True,
            "prefetch": whole_number("prefetch", prefetch, 0, 2**16),
            "pad_values": {name: float(value) for name, value in pad_value.items()},
        }
        self._pipelines: dict[tuple[int, int, int], _native.Pipeline] = {}
        self._pipeline(self._given_seed or 0)
        self._progress = Progress()
        self._made_in = os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pipelines": {}}

    def _ranks(self) -> tuple[int, int]:
        # Asked each time, since a loader is often made before the process group is.
        return self._given_ranks or distributed_ranks() or (0, 1)

    @property
    def rank(self) -> int:
        return self._ranks()[0]

    @property
    def world_size(self) -> int:
        return self._ranks()[1]

    def _seed(self) -> int:
        if self._given_seed is not None:
            return self._given_seed
        # Drawn at first use, since a script may seed after it has made its loaders. Ranks often
        # seed differently, so they use 0, as a DistributedSampler does.
        size = self.world_size
        if size not in self._seeds and size == 1 and self._is_random and self.framework == "torch":
            self._seeds[1] = int(import_torch().randint(2**62, (), device="cpu"))
        return self._seeds.get(size, 0)

    def _pipeline(self, seed: int) -> _native.Pipeline:
        rank, world_size = self._ranks()
        key = (rank, world_size, seed)
        if key not in self._pipelines:
            settings = {**self._order, **self._building, "rank": rank, "world_size": world_size}
            self._pipelines[key] = _native.Pipeline(
                self._source.native, self._transforms, {**settings, "seed": seed}
            )
        return self._pipelines[key]

    def __len__(self) -> int:
        """The batches that this rank gets in a whole epoch."""
        return self._pipeline(self._given_seed or 0).batches()

    def __iter__(self) -> "LoaderIterator":
        if in_dataloader_worker():
            self._require_own_share()
        launched = os.environ.get("WORLD_SIZE", "1")
        if launched != "1" and not self._given_ranks and not distributed_ranks():
            warnings.warn(
                f"stoker: WORLD_SIZE is {launched} but torch.distributed is not initialised, so "
                "every process reads all of the data, as with a DataLoader that has no sampler; "
                "to divide it, give the Loader rank= and world_size=",
                stacklevel=2,
            )
        return LoaderIterator(self, self._progress.begin(is_shared=self.world_size > 1))

    def _require_own_share(self) -> None:
        """Each worker has a copy of the Loader, and a new one in each epoch."""
        # Dividing the samples here would lose some, in a data set that divides them itself.
        is_divided = self._given_ranks and self._made_in == os.getpid()
        has_order = not self._is_random or self._given_seed is not None or self._progress.was_chosen
        if not is_divided or not has_order:
            raise RuntimeError(
                "a stoker.Loader is used inside a DataLoader's worker, where each worker and each "
                "epoch would give the same batches. The Loader has threads of its own, so iterate "
                "over it directly or with num_workers=0; for Python work on each sample, use "
                "stoker.Dataset. To divide it between workers yourself, make it in the worker, "
                "with rank= and world_size=, and call set_epoch"
            )

    def _roll_call(self, epoch: int) -> RollCall | None:
        if self._given_ranks or self.world_size == 1:
            return None
        order = {**self._order, "samples": self.samples}
        if self._order["shuffle"] != "none":
            order |= {"seed": self._seed(), "epoch": None if self._is_uneven() else epoch}
        return RollCall(order, self._ranks())

    def _is_uneven(self) -> bool:
        return self._order["even"] == "none"

    def set_epoch(self, epoch: int) -> None:
        """Picks the order of the next pass. A position just loaded for that epoch is kept."""
        epoch, coming = whole_number("epoch", epoch, 0, 2**62), self._progress.next
        self._progress.move_to(Position(epoch, coming.batch if epoch == coming.epoch else 0))

    def _order_state(self) -> dict[str, Any]:
        return {**self._order, "samples": self.samples, "world_size": self.world_size}

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch handed out. One rank's state serves them all."""
        place, seed = self._progress.place(), self._seed()
        return {"epoch": place.epoch, "batch": place.batch, "seed": seed, **self._order_state()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on from there, with the same samples and the same random draws."""
        given_seed = {} if self._given_seed is None else {"seed": self._given_seed}
        for name, value in (self._order_state() | given_seed).items():
            if state.get(name) != value:
                raise ValueError(
                    f"the state was saved with {name}={state.get(name)!r} and this Loader has "
                    f"{value!r}, so it cannot resume exactly; set_epoch starts an epoch afresh"
                )
        epoch = whole_number("epoch", state["epoch"], 0, 2**62)
        batch = whole_number("batch", state["batch"], 0, 2**62)
        self._seeds[self.world_size] = seed_bits(state["seed"])
        self._progress.move_to(Position(epoch, min(batch, len(self))))


class LoaderIterator:
    """One pass. Its threads end when it is exhausted or dropped."""

    def __init__(self, loader: Loader, this_pass: Pass) -> None:
        self.loader = loader
        self._pass = this_pass
        self._position = this_pass.position
        self._roll_call: RollCall | None = None
        self._pipeline = loader._pipeline(loader._seed())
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

    def _keep_count(self) -> None:
        loader, counted = self.loader, self._pass.counts
        loader._progress.step(self._pass, is_over=self._position.batch >= self._end)
        if self._pass.counts and not counted:
            self._roll_call = loader._roll_call(self._position.epoch)
        # Before the last batch, since a loop over range(len(loader)) asks for no more.
        if self._roll_call and self._position.batch >= self._end - 1:
            self._roll_call.require_all(self._end if loader._is_uneven() else None)
            self._roll_call = None

    def __next__(self) -> Any:
        loader, epoch = self.loader, self._epoch
        if epoch is None:
            raise StopIteration
        self._keep_count()
        if self._position.batch >= self._end:
            self._epoch = None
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
