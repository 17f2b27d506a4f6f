"""Turns the items of a Python data set into the values that a pack stores."""

import functools
import io
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._native import Error

_DEEPEST_NESTING = 16


class Value(NamedTuple):
    kind: str
    type_name: str
    shape: tuple[int, ...]
    data: bytes


class ItemError(Error):
    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index


def _bytes_value(kind: str, data: bytes) -> Value:
    return Value(kind, "uint8", (len(data),), data)


@functools.lru_cache(maxsize=256)
def _tensor_type(dtype: Any) -> str | None:
    is_plain = dtype.kind in "biufc" and dtype.char not in "gG"  # Tensors lack long doubles.
    return dtype.name if is_plain or dtype.name == "bfloat16" else None


def _array_value(array: Any) -> Value:
    if array.dtype.hasobject:
        raise TypeError("holds Python objects; give arrays, numbers, text or bytes")
    if type_name := _tensor_type(array.dtype):
        native = array if array.dtype.isnative else array.astype(type_name)
        return Value("array", type_name, array.shape, native.tobytes())
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return _bytes_value("npy", file.getvalue())


def _list_array(things: Sequence[Any]) -> Any:
    """NumPy turns numbers beside text into text, drops final zero bytes and rounds large ints."""
    array = np.asarray(things)
    if array.dtype.kind in "SU" or (array.dtype == float and (abs(array) >= 2**53).any()):
        given = np.asarray(things, dtype=object)
        changed = given[(given != array.astype(object)) & (array == array)]
        if changed.size:
            raise ValueError(
                f"as one array, its {changed[0]!r:.40} would change; use separate fields"
            )
    return array


def _to_value(thing: Any) -> Value:
    if isinstance(thing, str):
        return _bytes_value("text", thing.encode(errors="surrogateescape"))
    if isinstance(thing, bytes | bytearray):
        return _bytes_value("bytes", bytes(thing))
    torch, pillow = sys.modules.get("torch"), sys.modules.get("PIL.Image")
    if torch and isinstance(thing, torch.Tensor):
        if thing.dtype == torch.bfloat16:
            return _to_value(thing.detach().view(torch.int16))._replace(type_name="bfloat16")
        return _array_value(thing.numpy(force=True))
    if pillow and isinstance(thing, pillow.Image) and thing.mode == "RGB":
        return Value("image", "rgb", (thing.height, thing.width), thing.tobytes())
    if isinstance(thing, np.ma.MaskedArray):
        raise TypeError("is a masked array, and would lose its mask; give the two as two fields")
    return _array_value(
        _list_array(thing) if isinstance(thing, list | tuple) else np.asarray(thing)
    )


def _flatten(name: str, thing: Any, values: dict[str, Value], depth: int = 0) -> None:
    if isinstance(thing, Mapping):
        if depth == _DEEPEST_NESTING:
            raise Error(f"field {name} is nested more than {_DEEPEST_NESTING} deep")
        for key, inner in thing.items():
            _flatten(f"{name}.{key}", inner, values, depth + 1)
        return
    if name in values:
        raise Error(f"has two fields named {name}")
    try:
        values[name] = _to_value(thing)
    except (TypeError, ValueError) as error:
        raise Error(f"field {name} ({type(thing).__name__}) cannot be stored: {error}") from error


def _to_values(item: Any, names: Sequence[str] | None) -> dict[str, Value]:
    """`names` name the parts of a tuple. Nested dicts give names such as "target.boxes"."""
    if isinstance(item, Mapping):
        if names is not None:
            raise Error("is a dict, which names its own fields; leave out names=")
        parts = list(item.items())
    else:
        is_row = isinstance(item, tuple) or (
            isinstance(item, list) and not all(isinstance(part, int | float) for part in item)
        )
        things = item if is_row else (item,)
        names = names or getattr(item, "_fields", None) or list(map(str, range(len(things))))
        if len(names) != len(things):
            raise Error(f"has {len(things)} parts, but {len(names)} names were given")
        parts = list(zip(names, things, strict=True))
    values: dict[str, Value] = {}
    for name, thing in parts:
        _flatten(str(name), thing, values)
    if not values:
        raise Error("has no fields")
    return values


def _item_of(dataset: Any, index: int) -> Any:
    try:
        return dataset[index]
    except NotImplementedError:
        # A DataLoader asks for whole batches where it can, so that may be all that there is.
        items = dataset.__getitems__([index]) if hasattr(dataset, "__getitems__") else None
        if not isinstance(items, list) or len(items) != 1:
            raise
        return items[0]


def fetch_item(dataset: Any, names: Sequence[str] | None, index: int) -> dict[str, Value]:
    return item_values(functools.partial(_item_of, dataset, index), names, index)


def item_values(
    get: Callable[[], Any], names: Sequence[str] | None, index: int
) -> dict[str, Value]:
    try:
        return _to_values(get(), names)
    except Error as error:
        raise ItemError(f"item {index}: {error}", index) from error
    except Exception as error:
        raise ItemError(f"item {index}: {type(error).__name__}: {error}", index) from error


def as_tuple(item: dict[str, Any]) -> tuple[Any, ...]:
    """Undoes the flattening of a tuple whose parts may be dicts."""
    parts: dict[str, Any] = {}
    for name, value in item.items():
        *outer, last = name.split(".")
        functools.reduce(lambda inner, key: inner.setdefault(key, {}), outer, parts)[last] = value
    names = sorted(parts, key=int) if all(name.isdecimal() for name in parts) else parts
    return tuple(parts[name] for name in names)
