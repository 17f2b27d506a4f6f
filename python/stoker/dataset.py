"""Random access to a pack or to loose files."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from stoker import _native
from stoker._classes import Classes
from stoker._items import as_tuple
from stoker._source import Opening, Source, load_npy
from stoker._tensors import import_torch, wrapper_for
from stoker.sources import Origin, Path
from stoker.transforms import Transforms, describe, is_random


class Dataset:
    """A map-style data set for an ordinary DataLoader. Each item is a dict of fields.

    With `tuples`, items are tuples, as they were when `pack` stored them. The other arguments are
    as for `Loader`. Random transforms draw from the framework's global generator, which a
    DataLoader seeds in each worker.
    """

    def __init__(
        self,
        path: Origin,
        *,
        fields: Sequence[str] | None = None,
        transforms: Transforms | None = None,
        framework: Literal["torch", "numpy"] = "torch",
        root: Path | None = None,
        verify: Literal["once", "always"] = "once",
        classes: Classes | None = None,
        skip_unsupported: bool = False,
        tuples: bool = False,
        cache: Path | None = None,
        cache_bytes: int | str = "10GB",
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        self._gives_tuples = tuples
        self.path = path
        self.framework = framework
        self._transforms = describe(transforms)
        self._is_random = is_random(self._transforms)
        self._source = Source(
            path,
            Opening(
                root, fields, verify, classes, skip_unsupported, cache, cache_bytes, storage_options
            ),
        )
        if self._source.mixture:
            raise ValueError("a Mix with weights needs a Loader, since a Dataset has no epochs")
        self._source.warn_of_notes()
        self.fields = list(self._source.kinds)
        self.classes = list(self._source.classes)
        self._connect()

    def _connect(self) -> None:
        self._wrap = wrapper_for(self.framework)
        self._pickers = _native.Pipeline(self._source.native, self._transforms, {}).pickers()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_wrap": None, "_pickers": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._connect()

    def __len__(self) -> int:
        return self._source.size

    def _draw_seed(self) -> int:
        if not self._is_random:
            return 0
        if self.framework == "torch":
            return int(import_torch().randint(2**62, (), device="cpu"))
        return int(np.random.randint(2**62))

    def __getitem__(self, index: int) -> Any:
        number, size = operator.index(index), self._source.size
        if not -size <= number < size:
            raise IndexError(f"there is no sample {number} among {size}")
        if self._source.subset is not None:
            number = int(self._source.subset[number])
        item = self._pickers.pick(
            number + size if number < 0 else number, self._draw_seed(), self._wrap
        )
        for name in self._source.npy_fields:
            item[name] = load_npy(item[name])
        return as_tuple(item) if self._gives_tuples else item
