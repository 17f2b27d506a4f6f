"""Measures what this process's threads can do: products in each type, and streaming memory."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from time import monotonic_ns
from typing import Any

from ..core.channel import channel
from .wrapping import torch

_SIZES = (96, 256, 512, 1024, 2048)
_LONG_ENOUGH_NS = 1_500_000
_REPEATS = 3
_STREAMED_BYTES = 32 << 20


def _filled(count: int, dtype: Any) -> Any:
    """Outside malloc, whose thresholds would move and change the job's speed."""
    size = torch.empty(0, dtype=dtype, device="cpu").element_size()
    return torch.frombuffer(mmap.mmap(-1, count * size, mmap.MAP_PRIVATE), dtype=dtype).fill_(0.5)


def _quickest_ns(work: Callable[[], object]) -> int:
    times = []
    for _ in range(_REPEATS):
        start = monotonic_ns()
        work()
        times.append(monotonic_ns() - start)
    return max(min(times), 1)


def _products_per_s(dtype: Any) -> int:
    for size in _SIZES:
        left, right, result = _filled(3 * size * size, dtype).view(3, size, size)
        length = _quickest_ns(lambda: torch.mm(left, right, out=result))  # noqa: B023
        if length > _LONG_ENOUGH_NS:
            break
    return 2 * size**3 * 10**9 // length


def measure() -> None:
    # A mode of the user's, such as a FLOP counter, would see these operators.
    if torch._C._len_torch_dispatch_stack():
        return
    with torch.no_grad(), torch._C.DisableTorchFunction():
        types = ("float64", "float32", "bfloat16")
        rates = {name: _products_per_s(getattr(torch, name)) for name in types}
        source, target = _filled(_STREAMED_BYTES // 2, torch.float32).view(2, -1)
        length = _quickest_ns(lambda: torch.neg(source, out=target))
    channel.note("peak", bytes=2 * _STREAMED_BYTES * 10**9 // length, **rates)
