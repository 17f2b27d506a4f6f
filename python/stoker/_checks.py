"""Checks of arguments, so that a mistake is reported by name and where it was made."""

import operator
from collections.abc import Collection
from typing import Any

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
