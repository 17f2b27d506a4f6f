"""`loader.native`: a DataLoader's own sampler, with Stoker's threads making the batches."""

from __future__ import annotations

import importlib
import itertools
import os
from array import array
from collections import deque
from typing import Any

from ...core.settings import note_applied, refuse
from ..twins import NoTwin, folder_behind, twins_of
from ..wrapping import torch
from .index_feed import is_fixed_in_advance
from .native_check import check_items, open_native

_BATCHES_AT_ONCE = 1024


class NativePlan:
    def __init__(self, key: str, place: dict[str, Any]) -> None:
        self._key = key
        self._place = f"{os.path.basename(place.get('file', '?'))}:{place.get('line', '?')}"
        self._opened: Any = None
        self.passes = 0
        self.is_refused = False

    def begin_pass(self, loader: Any) -> NativePass | None:
        """None if the script's own loading is to do it."""
        try:
            # Persistent workers keep the data set as it was when they started.
            if not self.is_refused and not (self.passes and loader.persistent_workers):
                self._prepare(loader)
        except NoTwin as error:
            self.refuse(str(error))
        except ModuleNotFoundError as error:
            self.refuse(f"runs in a Python that lacks the package {error.name}")
        except Exception as error:
            self.refuse(f"cannot be matched: {error}")
        if self.is_refused:
            return None
        note_applied(self._key, loader=self._place)
        self.passes += 1
        return NativePass(loader, self)

    def _prepare(self, loader: Any) -> None:
        """Between passes, a script may change its transforms or its samples."""
        self.folder, self.subsets = folder_behind(loader)
        if not is_fixed_in_advance(loader._index_sampler):
            own = loader.sampler if loader.batch_size else loader.batch_sampler
            raise NoTwin(f"has the sampler {type(own).__name__}, which may not be read ahead")
        self.twins = twins_of(self.folder)
        wanted = (self.twins, hash(tuple(map(tuple, self.folder.samples))))
        if wanted != self._opened:
            check_items(self.folder, self.twins)
            can_pin = (
                loader.pin_memory
                and importlib.import_module("stoker._tensors").PinnedMemory.is_available()
            )
            self.native = open_native(self.folder.samples, self.twins, pin_memory=can_pin)
            self._opened = wanted

    def has_same_transforms(self) -> bool:
        try:
            return twins_of(self.folder) == self.twins
        except NoTwin:
            return False

    def refuse(self, why: str) -> None:
        self.is_refused = True
        refuse(
            self._key,
            f"the loader at {self._place} {why}",
            loader=self._place,
            withdrawn=self.passes > 0,
        )


class NativePass(torch.utils.data.dataloader._BaseDataLoaderIter):  # type: ignore[misc]
    """It draws the seeds that the script's own pass would, so samples come in the same order."""

    def __init__(self, loader: Any, plan: NativePlan) -> None:
        generator = loader.generator or torch.default_generator
        before = generator.get_state()
        super().__init__(loader)
        if loader.persistent_workers and plan.passes > 1:
            generator.set_state(before)  # The script draws one seed for all its passes.
        self._plan = plan
        self._native = plan.native
        self.native_threads = plan.native.threads
        self._tensors = importlib.import_module("stoker._tensors")
        self._pinned = self._tensors.PinnedMemory() if plan.native.pin_memory else None
        self._waiting: deque[list[int]] = deque()
        self._done = 0
        rank = (
            torch.distributed.get_rank()
            if torch.distributed.is_available() and torch.distributed.is_initialized()
            else 0
        )
        self._draws = hash((self._base_seed, plan.passes, rank)) % 2**62

    def _read_ahead(self) -> None:
        while len(self._waiting) < _BATCHES_AT_ONCE:
            try:
                self._waiting.append(self._next_index())
            except StopIteration:
                break
        numbers = [index for batch in self._waiting for index in batch]
        for indices in self._plan.subsets:
            numbers = [indices[each] for each in numbers]
        size = self._native.samples
        samples = array("I", (each + size if each < 0 else each for each in map(int, numbers)))
        if samples and max(samples) >= size:
            raise IndexError("list index out of range")
        ends = array("Q", itertools.accumulate(map(len, self._waiting)))
        self._epoch = self._native._pipeline(0).given_batches(
            self._draws, self._done, self._pinned is not None, samples.tobytes(), ends.tobytes()
        )

    def _next_data(self) -> Any:
        if not self._waiting:
            self._read_ahead()
        if not self._waiting:
            raise StopIteration
        indices = self._waiting.popleft()
        self._done += 1
        # Without workers, the script's own loading would follow such a change at once.
        if (
            not self._num_workers
            and not self._plan.is_refused
            and not self._plan.has_same_transforms()
        ):
            self._plan.refuse("changes its transforms during an epoch")
        batch = None if self._plan.is_refused else self._take()
        return batch or self._collate_fn([self._dataset[index] for index in indices])

    def _take(self) -> list[Any] | None:
        """None for a batch that the script's own data set must make, or fail to."""
        if self._pinned:
            self._pinned.supply(self._epoch)
        self._epoch.wait()
        try:
            batch = self._epoch.take(
                self._pinned.wrap if self._pinned else self._tensors.wrapper_for("torch")
            )
        except self._tensors._native.Error:
            return None
        sizes = batch.get("image_length")
        return (
            None
            if sizes is not None and (sizes != sizes[0]).any()
            else [batch["image"], batch["label"]]
        )
