"""Facts about the model that cost microseconds: optimizers, backends and the allocators."""

from __future__ import annotations

import resource
from typing import Any

from ..core.channel import channel
from ..core.places import calling_place
from .keepers import resident_pages
from .wrapping import torch

_MOST_OPTIMIZERS = 16
_FIRST_SAMPLES = 8
_LONGEST_PAUSE = 8192


def note_optimizers(optimizers: dict[int, dict[str, Any]], optimizer: Any) -> None:
    """Describes it once."""
    if id(optimizer) in optimizers or len(optimizers) >= _MOST_OPTIMIZERS:
        return
    groups = optimizer.param_groups
    trained = [each for group in groups for each in group["params"] if each.requires_grad]
    optimizers[id(optimizer)] = facts = {
        "kind": type(optimizer).__name__,
        "fused": any(group.get("fused") for group in groups),
        "can_fuse": all("fused" in group for group in groups),
        "one_by_one": any(group.get("foreach") is False for group in groups),
        "momentum": any(group.get("momentum") for group in groups),
        "tensors": len(trained),
        "elements": sum(each.numel() for each in trained),
    }
    channel.note("optimizer", **facts, **calling_place())


def _allows_tf32(backend: Any) -> bool:
    precision = getattr(backend, "fp32_precision", None)
    return bool(backend.allow_tf32) if precision is None else precision == "tf32"


def backends(device: int | None) -> dict[str, Any]:
    if device is None:
        return {}
    cuda, cudnn = torch.cuda, torch.backends.cudnn
    properties = cuda.get_device_properties(device)
    return {
        "gpu": getattr(properties, "name", None),
        "gpu_bytes": getattr(properties, "total_memory", None),
        "reserved": cuda.memory_reserved(device),
        "tf32_products": _allows_tf32(torch.backends.cuda.matmul),
        "tf32_convolutions": _allows_tf32(getattr(cudnn, "conv", cudnn)),
        "benchmark": bool(cudnn.benchmark),
    }


class Allocations:
    """What the time from one backward pass to the next costs in page faults and retries."""

    def __init__(self) -> None:
        self.pause = 2  # Callers count it down.
        self._samples = 0
        self._before: list[int] | None = None

    def sample(self, device: int | None) -> None:
        used = resource.getrusage(resource.RUSAGE_SELF)
        # Pages that the job keeps, as a cache does, are not given back and faulted in again.
        now = [
            used.ru_minflt - resident_pages(),
            int(used.ru_stime * 1e9),
            int(used.ru_utime * 1e9),
            0,
        ]
        if device is not None:
            now[3] = torch.cuda.memory_stats(device).get("num_alloc_retries", 0)
        if self._before is not None:
            changes = (after - before for after, before in zip(now, self._before, strict=True))
            names = ("faults", "system_ns", "user_ns", "retries")
            channel.note("allocations", **dict(zip(names, changes, strict=True)))
            self._samples += 1
        rests = self._before is not None and self._samples >= _FIRST_SAMPLES
        self._before = None if rests else now
        self.pause = (
            min(2 ** min(self._samples - _FIRST_SAMPLES, 20), _LONGEST_PAUSE) if rests else 0
        )


allocations = Allocations()
