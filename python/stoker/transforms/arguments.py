"""Checks of the arguments that several transforms share."""

import math
from collections.abc import Sequence
from typing import Any

from stoker._checks import one_of

_PILLOWS_NUMBERS = {0: "nearest", 2: "bilinear", 3: "bicubic"}


def positive_range(name: str, bounds: Sequence[float]) -> list[float]:
    if len(bounds) != 2 or not 0 < bounds[0] <= bounds[1] < math.inf:
        raise ValueError(f"{name} must be (lowest, highest), both above 0, not {bounds!r}")
    return [float(bound) for bound in bounds]


def per_channel(name: str, values: Any) -> list[float]:
    try:
        numbers = [float(value) for value in values]
    except TypeError:
        numbers = [float(values)]
    if len(numbers) not in (1, 3) or not all(map(math.isfinite, numbers)):
        raise ValueError(f"{name} must be one number, or three for RGB, not {values!r}")
    return numbers * (3 // len(numbers))


def probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"p must be from 0 to 1, not {p!r}")
    return float(p)


def number(name: str, value: float, lowest: float, highest: float) -> float:
    if not lowest <= value <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {value!r}")
    return float(value)


def interpolation_name(interpolation: Any) -> str:
    """From a name, torchvision's InterpolationMode or Pillow's number."""
    name = getattr(interpolation, "value", interpolation)
    name = _PILLOWS_NUMBERS.get(name, name)
    one_of("interpolation", name, _PILLOWS_NUMBERS.values())
    return str(name)
