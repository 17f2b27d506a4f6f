"""Which samples this rank reads: the start of each of a loader's first passes, as digests."""

from __future__ import annotations

import ctypes
import zlib
from collections import Counter
from typing import Any

from ..core.channel import channel
from .loader_settings.state_names import is_users_class
from .wrapping import observe, torch

_PASSES_NOTED = 3
_INDICES_NOTED = 32
_BATCHES_NOTED = 3
_BYTES_DIGESTED = 4096
_DEEPEST = 4

_passes: Counter[int] = Counter()
installed = False


def install() -> None:
    global installed
    if not installed:
        installed = True
        iterator = torch.utils.data.dataloader._BaseDataLoaderIter
        observe(iterator, "_next_index", lambda args, _: args[0], _after_index)
        observe(iterator, "_reset", _forget_indices)


def _forget_indices(args: tuple[Any, ...], _: Any) -> None:
    args[0]._stoker_indices = []


def _after_index(iterator: Any, chosen: Any, failed: bool) -> None:
    indices = iterator.__dict__.setdefault("_stoker_indices", [])
    if not failed and len(indices) < _INDICES_NOTED:
        indices += chosen[:_INDICES_NOTED] if type(chosen) is list else [chosen]


def _digest(value: Any, depth: int = 0) -> bytes:
    """Reads only built-in containers and plain arrays, so that none of the user's code runs."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str, bytes, range):
        return repr(value[:256] if kind in (str, bytes) else value).encode()
    if kind.__module__.startswith("pathlib"):
        return str(value).encode()
    if kind is torch.Tensor and value.device.type == "cpu" and value.layout is torch.strided:
        size = value.numel() * value.element_size() if value.is_contiguous() else 0
        return ctypes.string_at(value.data_ptr(), min(size, _BYTES_DIGESTED)) or _unknown()
    if kind.__module__ == "numpy" and hasattr(value, "flat") and not value.dtype.hasobject:
        return bytes(value.flat[:256].tobytes())
    if depth > _DEEPEST:
        return _unknown()
    if kind in (list, tuple):
        parts = [len(value), *value[:4], *value[-4:]]
    elif kind is dict:
        parts = [part for pair, _ in zip(value.items(), range(16), strict=False) for part in pair]
    elif isinstance(value, torch.utils.data.Dataset):
        parts = [kind.__name__, *vars(value).values()]
    elif callable(value):
        return b"a function"
    else:
        return _unknown()
    return b"|".join(_digest(part, depth + 1) for part in parts)


def _unknown() -> bytes:
    """What cannot be read may differ between ranks, and so is made to."""
    return b"rank %d" % torch.distributed.get_rank()


class PassOrder:
    """Lives for a pass's first few batches."""

    def __init__(self, loader: Any, loader_id: int, batches: int | None) -> None:
        self._iterable = isinstance(loader.dataset, torch.utils.data.IterableDataset)
        self._digests: list[int] = []
        # Beside a batch_sampler, the loader's `sampler` is an unused default.
        of_batches = loader.batch_sampler is not None and loader.batch_size is None
        outer = loader.batch_sampler if of_batches else loader.sampler
        sampler = outer
        if of_batches and hasattr(outer, "sampler"):
            sampler = outer.sampler
        is_plain = type(sampler).__module__.startswith("torch.")
        is_own = is_users_class(type(sampler))
        settings = vars(sampler) if is_plain else {}
        whole = type(sampler).__name__ in ("SequentialSampler", "RandomSampler")
        self._fields = {
            "id": loader_id,
            "number": _passes[loader_id],
            "batches": batches,
            "dataset": zlib.crc32(_digest(loader.dataset)),
            "sampler": type(sampler).__name__,
            "reads_all": whole
            and not settings.get("replacement")
            and not settings.get("_num_samples"),
            "replicas": settings.get("num_replicas"),
            "shard": settings.get("rank"),
            "shuffles": (is_own or isinstance(sampler, torch.utils.data.DistributedSampler))
            and hasattr(type(sampler), "set_epoch")
            and bool(getattr(sampler, "__dict__", {}).get("shuffle", True)),
            "own": is_own,
            "of_batches": of_batches,
        }

    def add(self, iterator: Any, batch: Any, ended: bool) -> bool:
        """Returns whether it wants the next batch too."""
        if not ended:
            self._digests.append(zlib.crc32(_digest(batch)) if self._iterable else 0)
        indices = getattr(iterator, "_stoker_indices", [])
        enough = self._iterable or len(indices) >= _INDICES_NOTED
        if not ended and not (enough and len(self._digests) >= _BATCHES_NOTED):
            return True
        order = self._digests if self._iterable else indices[:_INDICES_NOTED]
        is_numbers = all(type(each) is int for each in order)
        text = " ".join(map(str, order)) if is_numbers else None
        if is_numbers and order == sorted(order):
            self._fields["shuffles"] = False
        channel.note("order", iterable=self._iterable, order=text, **self._fields)
        return False


def begin_pass(loader: Any, loader_id: int, batches: int | None) -> PassOrder | None:
    _passes[loader_id] += 1
    if _passes[loader_id] > _PASSES_NOTED or not torch.distributed.is_initialized():
        return None
    return PassOrder(loader, loader_id, batches)
