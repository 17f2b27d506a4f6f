"""Digests of values, taken without running any of their code."""

from __future__ import annotations

import array
import collections
import ctypes
import gc
import marshal
import mmap
import random
import sys
import zlib
from collections.abc import Container
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ..wrapping import torch

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
COLLECTIONS = (list, tuple, set, frozenset, collections.deque)
_CODE = (type, FunctionType, BuiltinFunctionType, ModuleType, CodeType, FrameType)
_BUFFERS = (bytearray, array.array, mmap.mmap, memoryview, ctypes.c_int.__mro__[-2])
_DEEPEST = 12
_WITHOUT_REFERENCES = 2  # Later versions of marshal write what depends on reference counts.
_READ_ONLY = 0x100

_view_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)


def is_a(value: Any, kinds: Any) -> bool:
    """`isinstance` would ask a proxy for its `__class__`."""
    return issubclass(type(value), kinds)


def is_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and is_a(value, numpy.ndarray)


def attributes_of(value: Any) -> dict[str, Any]:
    try:
        attributes = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return attributes if is_a(attributes, dict) else {}


def hidden_parts(value: Any) -> list[Any]:
    """What it holds in slots or in C."""
    attributes = attributes_of(value)
    known = {id(type(value)), id(attributes), *map(id, attributes.values())}
    return [part for part in gc.get_referents(value) if id(part) not in known]


def members_of(collection: Any) -> list[Any]:
    base: Any = next(kind for kind in COLLECTIONS if is_a(collection, kind))
    return list(base.__iter__(collection))


def generator_state(value: Any) -> int | None:
    """None for anything but a random generator."""
    numpy = sys.modules.get("numpy.random")
    if is_a(value, random.Random):
        _, words, spare = random.Random.getstate(value)
        return hash((words, spare or 0))
    if is_a(value, torch.Generator):
        return digest(value.get_state())
    if numpy and is_a(value, numpy.RandomState):
        return digest(value.get_state(legacy=False))
    if numpy and is_a(value, (numpy.Generator, numpy.BitGenerator)):
        bits = getattr(value, "bit_generator", value)
        return digest((bits.state, getattr(bits._seed_seq, "n_children_spawned", 0)))
    return None


def global_generators() -> dict[str, Any]:
    """Those that PyTorch seeds anew in each worker."""
    found = {"random": vars(random)["_inst"], "torch": torch.default_generator}
    if numpy := sys.modules.get("numpy.random"):
        found["numpy.random"] = numpy.mtrand._rand
    return found


def extent_of(value: Any) -> tuple[int, int] | None:
    """The address and size of the memory that an array or a tensor on the host spans."""
    if is_array(value) and not value.dtype.hasobject:
        start, size = value.__array_interface__["data"][0], value.itemsize
        shape, steps = value.shape, value.strides
    elif is_a(value, torch.Tensor):
        with torch._C.DisableTorchFunction():
            if not value.is_cpu or value.layout is not torch.strided or value.is_nested:
                return None
            start, size, shape = value.data_ptr(), value.element_size(), value.shape
            steps = [step * size for step in value.stride()]
    else:
        return None
    if 0 in shape or not start:
        return 0, 0
    reaches = [(length - 1) * step for length, step in zip(shape, steps, strict=False)]
    return start + sum(min(each, 0) for each in reaches), size + sum(map(abs, reaches))


def memory_of(value: Any) -> memoryview | None:
    """Use it at once: it does not keep an array's memory alive, and stops a buffer from growing."""
    if extent := extent_of(value):
        return _view_at(*extent, _READ_ONLY) if extent[1] else memoryview(b"")
    if is_a(value, _BUFFERS):
        try:
            return memoryview(value).cast("B")
        except (TypeError, ValueError):  # It is closed, or has gaps.
            return None
    return None


def digest(value: Any, skipped: Container[int] = ()) -> int:
    """Equal for equal values, in any process. Objects whose ids are in `skipped` are left out."""
    return _digest(value, skipped, set(), 0)


def _digest(value: Any, skipped: Container[int], above: set[int], depth: int) -> int:
    kind = type(value)
    if kind in SCALARS:
        return _checksum(repr(value) if kind is range else value)
    if id(value) in skipped or id(value) in above or depth > _DEEPEST or is_a(value, _CODE):
        return 0
    if kind in (list, tuple, dict):
        try:
            return _checksum(value)
        except ValueError:  # It holds more than plain data.
            pass
    if (state := generator_state(value)) is not None:
        return state
    if is_array(value) or is_a(value, torch.Tensor):
        return _digest_array(value)
    if (memory := memory_of(value)) is not None:
        return zlib.crc32(memory)
    if kind.__module__ == "numpy" and hasattr(kind, "tobytes"):
        return zlib.crc32(value.tobytes())
    if kind.__module__.startswith("pathlib"):  # These remember their text once asked for it.
        return _checksum(str(value))
    if is_a(value, dict):
        parts = [part for pair in list(dict.items(value)) for part in pair]
    elif is_a(value, COLLECTIONS):
        parts = members_of(value)
    else:
        parts = [*attributes_of(value).values(), *hidden_parts(value)]
    above.add(id(value))
    digests = [_digest(part, skipped, above, depth + 1) for part in parts]
    above.remove(id(value))
    return hash(tuple(sorted(digests) if is_a(value, (set, frozenset)) else digests))


def _checksum(plain: Any) -> int:
    return zlib.crc32(marshal.dumps(plain, _WITHOUT_REFERENCES))


def _digest_array(value: Any) -> int:
    if is_array(value):
        if value.dtype.hasobject:
            return digest(value.tolist())
        return hash((value.shape, zlib.crc32(sys.modules["numpy"].ndarray.tobytes(value))))
    with torch._C.DisableTorchFunction():
        if extent_of(value) is None:
            return 0 if value.is_inference() else int(value._version)
        packed = value.detach().contiguous()
        return hash((tuple(value.shape), zlib.crc32(memory_of(packed) or b"")))
