"""Takes a Loader's batches from the user's sampler, and finds the same ones again on resuming."""

import contextlib
import itertools
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from stoker import _generators, _native
from stoker._checks import index_array
from stoker._progress import Position
from stoker._source import Source

# A sampler may have no end, so it is read this far ahead.
_SAMPLES_AT_ONCE = 1 << 16


class Sampling:
    def __init__(self, sampler: object, batch_size: int | None, drop_last: bool) -> None:
        """With no `batch_size`, the sampler gives whole batches."""
        if not isinstance(sampler, Iterable):
            raise TypeError(f"a sampler must be an iterable of indices, not {sampler!r}")
        self.sampler: Any = sampler
        self._batch_size = batch_size
        self._drop_last = drop_last
        self.has_been_read = False

    def __len__(self) -> int:
        size = self._batch_size or 1
        return len(self.sampler) // size if self._drop_last else -(-len(self.sampler) // size)

    def batches(self) -> Iterator[Any]:
        indices = iter(self.sampler)
        if self._batch_size is None:
            yield from indices
            return
        while (batch := list(itertools.islice(indices, self._batch_size))) and (
            len(batch) == self._batch_size or not self._drop_last
        ):
            yield batch

    def _inner(self) -> Any:
        return getattr(self.sampler, "sampler", self.sampler)

    def set_epoch(self, epoch: int) -> None:
        for each in (self.sampler, self._inner()):
            if hasattr(each, "set_epoch"):
                each.set_epoch(epoch)
                break

    def _generator(self) -> Any:
        torch, own = sys.modules.get("torch"), getattr(self._inner(), "generator", None)
        return torch and (own if isinstance(own, torch.Generator) else torch.default_generator)

    def state(self) -> dict[str, Any]:
        """What the order of the next pass depends on, as far as that can be seen."""
        generator, epoch = self._generator(), getattr(self._inner(), "epoch", None)
        draws = generator and generator.get_state().numpy().tobytes().hex()
        return {
            "generator": draws,
            "epoch": epoch if isinstance(epoch, int) else None,
            "checksum": 0,
        }

    def restore(self, state: dict[str, Any]) -> None:
        if state["epoch"] is not None:
            self.set_epoch(state["epoch"])
        if state["generator"] and (generator := self._generator()):
            torch = sys.modules["torch"]
            generator.set_state(
                torch.frombuffer(bytearray.fromhex(state["generator"]), dtype=torch.uint8)
            )


class SampledPass:
    """The batches from a position on, some thousands of samples at a time."""

    def __init__(self, sampling: Sampling, source: Source, position: Position) -> None:
        self._source = source
        self._batches = sampling.batches()
        self._ahead: list[Any] = []
        self._first = self.end = position.batch
        if position.sampling is None:
            position.sampling = sampling.state()
            self.read_ahead()
        else:
            # A script that has restored its generators to this very point expects them to move on.
            is_in_step = position.sampling == sampling.state()
            with contextlib.nullcontext() if is_in_step else _generators.restored_afterwards():
                sampling.restore(position.sampling)
                self._skip(position.batch, position.sampling["checksum"])
                self.read_ahead()
        if self.end == 0 and sampling.has_been_read and isinstance(sampling.sampler, Iterator):
            raise RuntimeError(
                "the sampler is an iterator, and is used up; give a list or an object with __iter__"
            )
        sampling.has_been_read = True

    def _checked(self) -> Iterator[Any]:
        for batch in self._batches:
            numbers = index_array("the sampler", batch, self._source.size)
            if not numbers.size:
                raise ValueError("the sampler gave an empty batch")
            yield numbers

    def _skip(self, batches: int, expected: int) -> None:
        checksum = 0
        for batch in itertools.islice(self._checked(), batches):
            checksum = zlib.crc32(batch, checksum)
        if checksum != expected:
            raise ValueError(
                "the sampler does not give the order that it gave when the state was saved, so the "
                "Loader cannot resume exactly; seed it as it was, or start an epoch with set_epoch"
            )

    def read_ahead(self) -> None:
        self._first, self._ahead, samples = self.end, [], 0
        for batch in self._checked():
            self._ahead.append(batch)
            samples += len(batch)
            if samples >= _SAMPLES_AT_ONCE:
                break
        self.end += len(self._ahead)

    def start(
        self, pipeline: _native.Pipeline, position: Position, is_pinned: bool
    ) -> _native.Epoch:
        rest = self._ahead[position.batch - self._first :]
        samples = np.concatenate([np.zeros(0, np.uint32), *rest])
        if self._source.subset is not None:
            samples = self._source.subset[samples]
        ends = np.cumsum([len(batch) for batch in rest], dtype=np.uint64)
        return pipeline.given_batches(
            position.epoch, position.batch, is_pinned, samples.tobytes(), ends.tobytes()
        )

    def count(self, position: Position) -> None:
        """Adds the batch at `position` to what a saved state vouches for."""
        state = position.sampling or {}
        position.sampling = state | {
            "checksum": zlib.crc32(self._ahead[position.batch - self._first], state["checksum"])
        }
