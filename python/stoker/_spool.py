"""Keeps an iterable's items in a scratch file, since a pack is made by item number."""

import array
import functools
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from stoker import _generators
from stoker._items import Value, item_values
from stoker._native import Error
from stoker.loader import Loader
from stoker.sources import Path

_ITEMS_TRIED_AGAIN = 32


def is_map_style(dataset: Any) -> bool:
    """Raises if it is no data set at all."""
    data = sys.modules.get("torch.utils.data")
    if isinstance(dataset, str | bytes | os.PathLike):
        raise TypeError("stoker.pack takes a data set; for files, run `stoker data pack`")
    if isinstance(dataset, Loader) or (
        data and isinstance(dataset, data.DataLoader) and dataset.batch_sampler is not None
    ):
        raise TypeError(
            "a loader gives batches, and stoker.pack stores samples; give it the data set"
        )
    is_stream = data and isinstance(dataset, data.IterableDataset)
    if hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__") and not is_stream:
        return True
    if not isinstance(dataset, Iterable):
        raise TypeError(
            "stoker.pack needs an iterable, or a map-style data set with __len__ and __getitem__"
        )
    return False


def _records(items: Iterable[Any], names: Sequence[str] | None) -> Iterator[bytes]:
    for index, item in enumerate(items):
        values = item_values(functools.partial(lambda same: same, item), names, index)
        head = [(name, *value[:3], len(value.data)) for name, value in values.items()]
        yield b"".join(
            [json.dumps(head).encode(), b"\n", *(value.data for value in values.values())]
        )


class Spool:
    def __init__(
        self, items: Iterable[Any], names: Sequence[str] | None, pack: Path, allow_random: bool
    ) -> None:
        # Beside the pack, since the usual place for scratch files is often small, or memory.
        folder = os.path.dirname(os.path.abspath(pack))
        os.makedirs(folder, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=folder)
        self._ends = array.array("Q", [0])
        hashes = array.array("q")
        with _generators.restored_afterwards():
            for record in _records(items, names):
                self._ends.append(self._ends[-1] + self._file.write(record))
                hashes.append(hash(record))
            self._file.flush()
            if allow_random or isinstance(items, Iterator):
                return
            # Their order may change from pass to pass, but not the items themselves.
            again = {
                hash(record)
                for record in itertools.islice(_records(items, names), _ITEMS_TRIED_AGAIN)
            }
        if again.difference(hashes):
            self.close()
            raise Error(
                "a second pass gave items that the first did not. A pack would freeze one draw of "
                "that augmentation for every epoch. Pack the data without its random steps; or, if "
                "one draw will do, pass allow_random=True"
            )

    def __len__(self) -> int:
        return len(self._ends) - 1

    def fetch(self, index: int) -> dict[str, Value]:
        self._file.seek(self._ends[index])
        head = json.loads(self._file.readline())
        return {
            name: Value(kind, type_name, tuple(shape), self._file.read(size))
            for name, kind, type_name, shape, size in head
        }

    def close(self) -> None:
        self._file.close()
