"""Batches from a pack or from loose files, built by native threads."""

import dataclasses
import os
import warnings
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from stoker import _native
from stoker._checks import byte_count, one_of, seed_bits, whole_number
from stoker._classes import Classes
from stoker._progress import Pass, Position, Progress
from stoker._ranks import RollCall, checked_ranks, distributed_ranks, in_dataloader_worker
from stoker._sampling import SampledPass, Sampling
from stoker._source import Opening, Source, load_npy
from stoker._tensors import PinnedMemory, import_torch, wrapper_for
from stoker.sources import Origin, Path
from stoker.transforms import Transforms, describe, is_random

_SHUFFLES = {False: "none", True: "global", "blocks": "blocks"}
_MOST_THREADS = 1024


class Loader:
    """Iterates over batches, each a dict of tensors, with lists for text.

    Args:
        path: A pack, a folder, several folders that share keys, a manifest, COCO annotations, or
            tar shards or Parquet files by a pattern; a URL of a pack or of shards; or a Tokens,
            a Subset or a Mix.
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
        budget: With `bucket_by`, a batch takes as many samples as keep their number times the
            longest one's length within this. A `batch_size` above 1 then limits their number.
        sampler, batch_sampler: Any iterable of indices, or of lists of them. As in a DataLoader,
            it alone decides the order and each rank's share.
        channels_last: Lays pictures out with their channels side by side. A tensor keeps its
            shape, in torch.channels_last; an array is (batch, height, width, 3).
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
        skip_unsupported: Leaves out samples in formats that Stoker does not read, such as TIFF.
        cache, cache_bytes: The folder for what is fetched from an object store, and its limit.
        storage_options: For fsspec, such as {"endpoint_url": ...} or {"anon": True}.
    """

    def __init__(
        self,
        path: Origin,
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
        block_bytes: int | str = 8 << 20,
        buffer_bytes: int | str = 512 << 20,
        root: Path | None = None,
        verify: Literal["once", "always"] = "once",
        classes: Classes | None = None,
        skip_unsupported: bool = False,
        sampler: Iterable[int] | None = None,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        budget: int | None = None,
        channels_last: bool = False,
        cache: Path | None = None,
        cache_bytes: int | str = "10GB",
        storage_options: Mapping[str, Any] | None = None,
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
        self.sampler, self.batch_sampler = sampler, batch_sampler
        self._sampling = None
        if sampler is not None or batch_sampler is not None:
            clashing = {
                "shuffle": shuffle,
                "bucket_by": bucket_by,
                "world_size": world_size not in (None, 1),
            }
            self._sampling = self._sampling_from(clashing, bool(drop_last))
        if budget is not None and (not bucket_by or drop_last):
            raise ValueError(
                "a budget needs bucket_by, to name the field that it counts, and no drop_last"
            )
        self._transforms = describe(transforms)
        self._is_random = bool(shuffle) or is_random(self._transforms)
        self._given_seed = None if seed is None else seed_bits(seed)
        self._seeds: dict[int, int] = {}  # Drawn or loaded, by world size.
        # All that a saved position depends on, but for the ranks and the seed.
        buffer_bytes = byte_count("buffer_bytes", buffer_bytes)
        self._order: dict[str, Any] = {
            "batch_size": self.batch_size,
            "shuffle": _SHUFFLES[shuffle],
            "drop_last": bool(drop_last),
            "even": even,
            "bucket_by": bucket_by or "",
            "bucket_batches": whole_number("bucket_batches", bucket_batches, 1),
            "block_bytes": byte_count("block_bytes", block_bytes, 2**40),
            "buffer_bytes": buffer_bytes,
        }
        is_random_access = shuffle is True or self._sampling is not None
        self._source = Source(
            path,
            Opening(
                root,
                fields,
                verify,
                classes,
                skip_unsupported,
                cache,
                cache_bytes,
                storage_options,
                buffer_bytes,
                is_random_access,
            ),
        )
        self._source.warn_of_notes()
        self.fields = list(self._source.kinds)
        self.classes = list(self._source.classes)
        self.samples = sum(quota for _, quota in self._source.mixture) or self._source.size
        if not isinstance(pad_value, Mapping):
            pad_value = dict.fromkeys(self.fields if pad_value else (), pad_value)
        self._building: dict[str, Any] = {
            "threads": self.threads,
            "gives_lengths": True,
            "channels_last": bool(channels_last),
            "prefetch": whole_number("prefetch", prefetch, 0, 2**16),
            "pad_values": {name: float(value) for name, value in pad_value.items()},
        }
        self._settle_order(budget)
        self._pipelines: dict[tuple[int, int, int], _native.Pipeline] = {}
        self._pipeline(self._given_seed or 0)
        self._progress = Progress()
        self._made_in = os.getpid()

    def _sampling_from(self, clashing: dict[str, Any], drop_last: bool) -> Sampling:
        if self.batch_sampler is not None:
            clashing |= {
                "sampler": self.sampler is not None,
                "batch_size": self.batch_size > 1,
                "drop_last": drop_last,
            }
        for name in filter(clashing.get, clashing):
            raise ValueError(f"the sampler decides which samples come when, so leave out {name}")
        self._given_ranks = (0, 1)
        if self.sampler is not None:
            return Sampling(self.sampler, self.batch_size, drop_last)
        return Sampling(self.batch_sampler, None, False)

    def _settle_order(self, budget: int | None) -> None:
        source, field = self._source, self._order["bucket_by"]
        if source.mixture:
            if self._order["shuffle"] != "global" or budget is not None:
                raise ValueError("a Mix with weights needs shuffle=True, and no budget")
            self._building["mixture"] = source.mixture
            self._order["mix"] = [quota for _, quota in source.mixture]
        if source.subset is not None:
            self._building["subset"] = source.subset.tobytes()
            self._order["subset_checksum"] = zlib.crc32(self._building["subset"])
        if self._sampling is not None:
            self._order["is_sampled"] = True
        if budget is not None:
            self._order["budget"] = whole_number("budget", budget, 1, 2**62)
        if field and (budget is not None or not source.native.has_weights()):
            measuring = _native.Pipeline(source.native, self._transforms, {"threads": self.threads})
            self._building["lengths"] = measuring.measure(field)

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
        if self._sampling is not None:
            return len(self._sampling)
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
        return bool(self._order["even"] == "none")

    def set_epoch(self, epoch: int) -> None:
        """Picks the order of the next pass. A position just loaded for that epoch is kept."""
        epoch, coming = whole_number("epoch", epoch, 0, 2**62), self._progress.next
        self._progress.move_to(
            dataclasses.replace(coming) if epoch == coming.epoch else Position(epoch)
        )
        if self._sampling is not None:
            self._sampling.set_epoch(epoch)

    def _order_state(self) -> dict[str, Any]:
        return {**self._order, "samples": self.samples, "world_size": self.world_size}

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch handed out. One rank's state serves them all."""
        place, seed = self._progress.place(), self._seed()
        state = {"epoch": place.epoch, "batch": place.batch, "seed": seed, **self._order_state()}
        if self._sampling is not None:
            state["sampling"] = place.sampling or self._sampling.state()
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on from there, with the same samples and the same random draws."""
        given_seed = {} if self._given_seed is None else {"seed": self._given_seed}
        optional = dict.fromkeys(("mix", "subset_checksum", "is_sampled", "budget"))
        for name, value in (optional | self._order_state() | given_seed).items():
            if state.get(name) != value:
                raise ValueError(
                    f"the state was saved with {name}={state.get(name)!r} and this Loader has "
                    f"{value!r}, so it cannot resume exactly; set_epoch starts an epoch afresh"
                )
        epoch = whole_number("epoch", state["epoch"], 0, 2**62)
        batch = whole_number("batch", state["batch"], 0, 2**62)
        self._seeds[self.world_size] = seed_bits(state["seed"])
        self._progress.move_to(
            Position(epoch, min(batch, len(self)))
            if self._sampling is None
            else Position(epoch, batch, state["sampling"])
        )


class LoaderIterator:
    """One pass. Its threads end when it is exhausted or dropped."""

    def __init__(self, loader: Loader, this_pass: Pass) -> None:
        self.loader = loader
        self._pass = this_pass
        self._position = this_pass.position
        self._roll_call: RollCall | None = None
        # The sampler draws first, so that it gives the order that it would give by itself.
        self._sampled = (
            None
            if loader._sampling is None
            else SampledPass(loader._sampling, loader._source, self._position)
        )
        self._pipeline = loader._pipeline(loader._seed())
        self._end = self._sampled.end if self._sampled else self._pipeline.batches()
        self._interleaved = self._pipeline.interleaved() if loader.framework == "torch" else []
        self._pinned = PinnedMemory() if loader.pin_memory else None
        self._wrap = self._pinned.wrap if self._pinned else wrapper_for(loader.framework)
        self._epoch: _native.Epoch | None = self._start()

    def _start(self) -> _native.Epoch:
        self._process = os.getpid()
        position = self._position
        if self._sampled:
            return self._sampled.start(self._pipeline, position, self._pinned is not None)
        return self._pipeline.epoch(position.epoch, position.batch, self._pinned is not None)

    def __iter__(self) -> "LoaderIterator":
        return self

    def __len__(self) -> int:
        return len(self.loader) if self._sampled else self._end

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
        if self._sampled and self._position.batch == self._end:
            self._sampled.read_ahead()
            self._end = self._sampled.end
            epoch = self._epoch = self._start()
        self._keep_count()
        if self._position.batch >= self._end:
            self._epoch = None
            raise StopIteration
        if self._process != os.getpid():  # Threads do not survive a fork.
            epoch = self._epoch = self._start()
        if self._pinned:
            self._pinned.supply(epoch)
        epoch.wait()
        if self._sampled:
            self._sampled.count(self._position)
        self._position.batch += 1
        batch = epoch.take(self._wrap)
        for name in loader._source.npy_fields:
            batch[name] = [load_npy(file) for file in batch[name]]
        for name in self._interleaved:
            batch[name] = batch[name].permute(0, 3, 1, 2)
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
