"""Random access to a pack or to loose files."""

import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from stoker import _native
from stoker._classes import Classes
from stoker._source import Path, Source, load_npy
from stoker._tensors import import_torch, wrapper_for
from stoker.transforms import Transforms, describe, is_random


class Dataset:
    """A map-style data set for an ordinary DataLoader. Each item is a dict of fields.

    The arguments are as for `Loader`. Random transforms draw from the framework's global
    generator, which a DataLoader seeds in each worker.
    """

    def __init__(
        self,
        path: Path | Sequence[Path],
        *,
        fields: Sequence[str] | None = None,
        transforms: Transforms | None = None,
        framework: Literal["torch", "numpy"] = "torch",
        root: Path | None = None,
        verify: Literal["once", "always"] = "once",
        classes: Classes | None = None,
        skip_unsupported: bool = False,
    ) -> None:
        self.path = path
        self.framework = framework
        self._transforms = describe(transforms)
        self._is_random = is_random(self._transforms)
        self._source = Source(path, root, fields, verify, classes, skip_unsupported)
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
        return self._source.native.size()

    def _draw_seed(self) -> int:
        if not self._is_random:
            return 0
        if self.framework == "torch":
            return int(import_torch().randint(2**62, (), device="cpu"))
        return int(np.random.randint(2**62))

    def __getitem__(self, index: int) -> dict[str, Any]:
        number, size = operator.index(index), self._source.native.size()
        if not -size <= number < size:
            raise IndexError(f"there is no sample {number} among {size}")
        item = self._pickers.pick(number % size, self._draw_seed(), self._wrap)
        for name in self._source.npy_fields:
            item[name] = load_npy(item[name])
        return item
