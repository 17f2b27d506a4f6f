"""Turns native memory into arrays or tensors, without a copy."""

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker import _native
from stoker._checks import one_of

Wrap = Callable[[Any, str, list[int]], Any]


def import_torch() -> Any:
    try:
        return importlib.import_module("torch")
    except ModuleNotFoundError as error:
        raise _native.Error(
            'PyTorch is not installed; for arrays, use framework="numpy"'
        ) from error


def as_array(memory: Any, type_name: str, shape: list[int]) -> Any:
    if type_name != "bfloat16":
        return np.ndarray(shape, type_name, memory)
    try:
        return np.ndarray(shape, importlib.import_module("ml_dtypes").bfloat16, memory)
    except ModuleNotFoundError as error:
        raise _native.Error("NumPy lacks bfloat16; install ml_dtypes, or use ToFloat()") from error


def wrapper_for(framework: str) -> Wrap:
    one_of("framework", framework, ("torch", "numpy"))
    if framework == "numpy":
        return as_array
    torch = import_torch()

    def as_tensor(memory: Any, type_name: str, shape: list[int]) -> Any:
        if type_name == "bfloat16":
            return as_tensor(memory, "int16", shape).view(torch.bfloat16)
        return torch.from_numpy(np.ndarray(shape, type_name, memory))

    return as_tensor


class PinnedMemory:
    """Has batches built in memory from PyTorch's pinned allocator, and never reuses it.

    Only that allocator knows when an asynchronous copy from a block has ended.
    """

    def __init__(self) -> None:
        self._torch = import_torch()
        self._as_tensor = wrapper_for("torch")

    @staticmethod
    def is_available() -> bool:
        torch = import_torch()
        return bool(getattr(torch, "accelerator", torch.cuda).is_available())

    def _allocate(self, size: int) -> Any:
        return self._torch.empty(size, dtype=self._torch.uint8, device="cpu", pin_memory=True)

    def supply(self, epoch: _native.Epoch) -> None:
        for size in epoch.wishes():
            block = self._allocate(size)
            epoch.lend(block, block.data_ptr(), size)

    def wrap(self, memory: Any, type_name: str, shape: list[int]) -> Any:
        if isinstance(memory, _native.Memory):  # It is small, or no block was ready for it.
            return self._as_tensor(memory, type_name, shape).pin_memory()
        dtype = getattr(self._torch, type_name)
        return memory[: math.prod(shape) * dtype.itemsize].view(dtype).view(shape)
