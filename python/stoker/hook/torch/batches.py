"""Reads the tensors in a batch, through built-in containers alone, so that no user's code runs."""

from __future__ import annotations

import sys
from collections import UserDict, deque
from types import SimpleNamespace
from typing import Any

from ..core.padding import note_padding
from .loader_settings.state_digest import attributes_of
from .wrapping import torch

_MOST_LEAVES = 1000

as_plain_tensors = torch._C.DisableTorchFunction


def tensors_in(batch: Any, opens_objects: bool = False) -> list[tuple[str, Any]]:
    pending, tensors = deque([("", batch)]), []
    for _ in range(_MOST_LEAVES):
        if not pending:
            break
        name, value = pending.popleft()
        if isinstance(value, torch.Tensor):
            tensors.append((name, value))
        elif isinstance(value, UserDict):
            pending.append((name, vars(value).get("data")))
        elif isinstance(value, dict):
            pending += ((key if type(key) is str else "", each) for key, each in dict.items(value))
        elif isinstance(value, tuple):
            pending += ((name, each) for each in tuple.__getitem__(value, slice(_MOST_LEAVES)))
        elif type(value) is list:
            pending += ((name, each) for each in value[:_MOST_LEAVES])
        elif opens_objects and not callable(value) and (attributes := attributes_of(value)):
            pending.append((name, attributes))
    return tensors


def nested_column(dataset: Any, tensors: list[tuple[str, Any]]) -> dict[str, Any]:
    """The batch's largest tensor, if a Hugging Face data set stores it as lists of lists."""
    if not tensors or not type(dataset).__module__.startswith("datasets."):
        return {}
    name, tensor = max(tensors, key=lambda each: each[1].numel())
    feature: Any = (dataset.features or {}).get(name)
    if not name.isidentifier() or not hasattr(getattr(feature, "feature", None), "feature"):
        return {}
    while hasattr(feature, "feature"):
        feature = feature.feature
    shape = ", ".join(map(str, tensor.shape[1:]))
    return {"nested": name, "shape": shape, "dtype": getattr(feature, "dtype", None)}


def is_dense(tensor: Any) -> bool:
    """Call it within `as_plain_tensors`. A subclass that dispatches by itself may hold no data."""
    kind = type(tensor)
    if not issubclass(kind, torch.Tensor):
        return False
    is_plain = kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    return is_plain and tensor.layout is torch.strided and not tensor.is_nested


def _view(tensor: Any, numpy: Any) -> Any:
    """Not `tensor.numpy()`, after which the tensor could no longer be resized."""
    base = torch.Tensor  # A subclass may claim a shape that its memory does not have.
    size = base.element_size(tensor)
    interface = {
        "version": 3,
        "data": (base.data_ptr(tensor), True),
        "shape": tuple(base.size(tensor)),
        "strides": tuple(size * each for each in base.stride(tensor)),
        "typestr": f"<f{size}" if tensor.is_floating_point() and size > 1 else f"<i{size}",
    }
    return numpy.asarray(SimpleNamespace(__array_interface__=interface))


def measure_padding(batch: Any, **fields: Any) -> None:
    numpy = sys.modules.get("numpy")
    if numpy is None or torch._C._are_functorch_transforms_active():
        return
    with as_plain_tensors():
        tensors = [(name, each) for name, each in tensors_in(batch) if is_dense(each)]
        readable = [
            (name, _view(each, numpy))
            for name, each in tensors
            if each.device.type == "cpu" and each.numel() and not each.is_complex()
        ]
        largest = max((each.numel() for _, each in tensors), default=0)
    note_padding(readable, largest, **fields)
