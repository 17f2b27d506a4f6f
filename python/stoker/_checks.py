"""Checks of arguments, so that a mistake is reported by name and where it was made."""

import operator
import re
from collections.abc import Collection, Set
from typing import Any

import numpy as np

LARGEST_INT32 = 2**31 - 1


def whole_number(name: str, value: Any, lowest: int, highest: int = LARGEST_INT32) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not lowest <= value <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {value}")
    return operator.index(value)


def seed_bits(seed: Any) -> int:
    return whole_number("seed", seed, -(2**63), 2**64 - 1) % 2**64


def one_of(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def byte_count(name: str, value: int | str, highest: int = 2**50) -> int:
    """From a number, or text such as "50GB" or "1.5 GiB"."""
    if isinstance(value, str):
        typed = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", value.lower())
        if not typed:
            raise ValueError(f'{name} must be a size such as "50GB" or "512MiB", not {value!r}')
        value = round(
            float(typed[1]) * (1024 if typed[3] else 1000) ** " kmgt".index(typed[2] or " ")
        )
    return whole_number(
        name, int(value) if isinstance(value, float) and value.is_integer() else value, 1, highest
    )


def index_array(name: str, indices: Any, size: int) -> Any:
    """As uint32. Negative ones count from the end, as in a list."""
    array = np.asarray(
        indices if hasattr(indices, "__len__") and not isinstance(indices, Set) else list(indices)
    )
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must give integers, not {array.dtype} of shape {array.shape}")
    outside = array[(array >= size) | (array < -size)]
    if outside.size:
        raise IndexError(f"{name} gives {outside[0]}, and there are {size} samples")
    return (array.astype(np.int64) % max(size, 1)).astype(np.uint32)
