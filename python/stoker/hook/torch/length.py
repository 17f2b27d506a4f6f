"""A loader's length, where asking for it is sure to change nothing.

`len(loader)` is not: it arms a warning for iterable data sets, and a custom sampler's `__len__` may
shuffle or read the whole data set. Otherwise the length is learnt from the first complete epoch.
"""

from __future__ import annotations

import dis
import functools
from types import CodeType
from typing import Any

from .wrapping import torch

_HARMLESS_NAMES = {"len", "int", "min", "max", "math", "ceil", "floor", "shape", "size"}


@functools.lru_cache(maxsize=64)
def _attributes_read(code: CodeType) -> frozenset[str] | None:
    """None unless the code only reads attributes and constants and does arithmetic."""
    names = set()
    for instruction in dis.get_instructions(code):
        if instruction.opname.startswith(("STORE_ATTR", "STORE_GLOBAL", "FOR_ITER", "MAKE_FUNC")):
            return None
        if instruction.opcode in dis.hasname:
            names.add(instruction.argval)
    return frozenset(names - _HARMLESS_NAMES)


def _has_plain_length(value: Any, depth: int = 0) -> bool:
    method = getattr(type(value), "__len__", None)
    if method is None or depth > 8:
        return False
    if not hasattr(method, "__code__"):
        return True  # Built in.
    attributes = getattr(value, "__dict__", {})
    if method.__module__.startswith("torch."):
        inner = [attributes[name] for name in ("sampler", "batch_sampler") if name in attributes]
        return all(_has_plain_length(each, depth + 1) for each in inner)
    names = _attributes_read(method.__code__)
    if names is None:
        return False
    known = {**method.__globals__, **attributes}
    return all(name in known and not callable(known[name]) for name in names)


def batches_per_epoch(loader: Any) -> int | None:
    try:
        if not isinstance(loader.dataset, torch.utils.data.IterableDataset):
            sampler = loader._index_sampler
            return len(sampler) if _has_plain_length(sampler) else None
        if not _has_plain_length(loader.dataset):
            return None
        whole, rest = divmod(len(loader.dataset), loader.batch_size or 1)
        return int(whole + (rest > 0 and not loader.drop_last))
    except Exception:
        return None  # Many data sets raise to say that they have no length.
