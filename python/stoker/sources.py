"""What a Loader or a Dataset can read, beyond a path: token files, subsets and mixes."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Union

import numpy as np

from stoker._checks import index_array, one_of, whole_number

Path = str | os.PathLike[str]
Origin = Union[Path, Sequence[Path], "Tokens", "Subset", "Mix", "ImageList"]

_TOKEN_TYPES = ("uint8", "int16", "uint16", "int32", "uint32", "int64")


class Tokens:
    """Windows of `length` tokens from flat files, as the int64 field `tokens`.

    A window starts every `stride` tokens: by default where the last one ended, and with 1 anywhere.
    `header_bytes` are skipped at the start of each file. An npy file's header is found by itself.
    """

    def __init__(
        self,
        path: Path | Sequence[Path],
        dtype: Any = "uint16",
        *,
        length: int,
        stride: int | None = None,
        header_bytes: int = 0,
    ) -> None:
        name = (
            str(dtype).removeprefix("torch.")
            if str(dtype).startswith("torch.")
            else str(np.dtype(dtype))
        )
        one_of("dtype", name, _TOKEN_TYPES)
        self.path = path
        self.settings = {
            "token_type": name,
            "length": whole_number("length", length, 1, 2**28),
            "stride": whole_number("stride", length if stride is None else stride, 1),
            "header_bytes": whole_number("header_bytes", header_bytes, 0),
        }


class ImageList(NamedTuple):
    """Files with their labels, as a script's own ImageFolder has listed them."""

    paths: list[str]
    labels: list[int]


class Subset:
    """The samples of `source` with these numbers, in this order."""

    def __init__(self, source: Origin, indices: Iterable[int]) -> None:
        self.source = source
        self._indices = list(indices) if iter(indices) is indices else indices

    def choose(self, size: int) -> Any:
        return index_array("the Subset", self._indices, size)


class _Split(Subset):
    def __init__(self, source: Origin, sizes: Sequence[float], part: int, seed: int) -> None:
        self.source = source
        self._sizes, self._part, self._seed = sizes, part, seed

    def choose(self, size: int) -> Any:
        if sum(self._sizes) > 1.5 and sum(self._sizes) != size:
            raise ValueError(
                f"the split's sizes add up to {sum(self._sizes)}, and there are {size} samples"
            )
        ends = [0, *itertools.accumulate(apportion(size, self._sizes))]
        # RandomState's numbers are the same in every NumPy.
        order = np.random.RandomState(self._seed).permutation(size)
        return np.sort(order[ends[self._part] : ends[self._part + 1]]).astype(np.uint32)


def split(source: Origin, sizes: Sequence[float], seed: int = 0) -> list[Subset]:
    """Random subsets with no sample in common, the same on every rank and in every run.

    `sizes` are shares that add up to 1, or counts that add up to all of the samples.
    """
    are_counts = all(size == int(size) for size in sizes)
    if not sizes or min(sizes) <= 0 or not (are_counts or math.isclose(sum(sizes), 1)):
        raise ValueError(f"sizes must be counts, or shares that add up to 1, not {sizes!r}")
    seed = whole_number("seed", seed, 0, 2**32 - 1)
    return [_Split(source, list(sizes), part, seed) for part in range(len(sizes))]


class Mix:
    """Several sources with the same fields, read as one.

    With `weights`, each gives that share of an epoch, which has `samples` samples, by default as
    many as they have together. No sample of a source comes twice before all of them have come once.
    `sources` may also be a dict from each to its weight.
    """

    def __init__(
        self,
        sources: Sequence[Origin] | Mapping[Any, float],
        weights: Sequence[float] | None = None,
        samples: int | None = None,
    ) -> None:
        if isinstance(sources, str | bytes) or not sources:
            raise ValueError(f"sources must be a list, with at least one, not {sources!r}")
        self.sources = list(sources)
        if isinstance(sources, Mapping) and weights is None:
            weights = list(sources.values())
        self.weights = None if weights is None else [float(weight) for weight in weights]
        if self.weights is not None and (
            len(self.weights) != len(self.sources)
            or min(self.weights) < 0
            or not 0 < sum(self.weights) < math.inf
        ):
            raise ValueError(
                f"weights must be {len(self.sources)} numbers from 0 up, not {weights!r}"
            )
        self.samples = None if samples is None else whole_number("samples", samples, 1, 2**32 - 1)


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Whole numbers that add up to `total`, each within 1 of its share."""
    ends = [round(total * end / sum(weights)) for end in itertools.accumulate(weights[:-1])]
    return [end - start for start, end in itertools.pairwise([0, *ends, total])]
