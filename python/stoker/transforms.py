"""Descriptions of transforms that the loader's threads carry out.

Those for images draw and round as torchvision's do on a PIL image.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from stoker._checks import whole_number

Size = int | Sequence[int]
_LARGEST_SIZE = 2**29


def _size(size: Any) -> list[int]:
    sizes = list(size) if isinstance(size, Sequence) else [size]
    if len(sizes) not in (1, 2):
        raise ValueError(f"size must be a number or (height, width), not {size!r}")
    return [whole_number("size", number, 1, _LARGEST_SIZE) for number in sizes]


def _range(name: str, bounds: Sequence[float]) -> list[float]:
    if len(bounds) != 2 or not 0 < bounds[0] <= bounds[1] < math.inf:
        raise ValueError(f"{name} must be (lowest, highest), both above 0, not {bounds!r}")
    return [float(bound) for bound in bounds]


def _per_channel(name: str, values: Any) -> list[float]:
    try:
        numbers = [float(value) for value in values]
    except TypeError:
        numbers = [float(values)]
    if len(numbers) not in (1, 3) or not all(map(math.isfinite, numbers)):
        raise ValueError(f"{name} must be one number, or three for RGB, not {values!r}")
    return numbers * (3 // len(numbers))


def _per_field(name: str, values: Mapping[str, int] | None, lowest: int) -> dict[str, int]:
    if not isinstance(values, Mapping | None):
        raise TypeError(f'{name} must name its fields, as in {name}={{"mel": {values!r}}}')
    return {field: whole_number(name, value, lowest) for field, value in (values or {}).items()}


class Transform:
    def __init__(self, name: str, **settings: Any) -> None:
        self.settings = {"name": name, **settings}

    def __repr__(self) -> str:
        shown = (f"{key}={value}" for key, value in self.settings.items() if key != "name")
        return f"{self.settings['name']}({', '.join(shown)})"


class Resize(Transform):
    """To (height, width), or with one number the shorter side to that. Bilinear, antialiased."""

    def __init__(self, size: Size) -> None:
        super().__init__("Resize", size=_size(size))


class CenterCrop(Transform):
    """The middle of an image, or of audio or an array. `hop` and `axis` are as for RandomCrop."""

    def __init__(
        self,
        size: Size,
        *,
        hop: Mapping[str, int] | None = None,
        axis: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(
            "CenterCrop",
            size=_size(size),
            hop=_per_field("hop", hop, 1),
            axis=_per_field("axis", axis, -8),
        )


class RandomCrop(Transform):
    """A random part of an image, after `padding` with black; or a stretch of audio or an array.

    Fields that are cropped together in time are measured by the first of them. `hop` says how many
    of its elements go to one of another field's, and `axis` which axis of an array is time (by
    default the last). What is shorter than the crop is kept whole.
    """

    def __init__(
        self,
        size: Size,
        padding: int = 0,
        *,
        hop: Mapping[str, int] | None = None,
        axis: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(
            "RandomCrop",
            size=_size(size),
            padding=whole_number("padding", padding, 0, 2**16),
            hop=_per_field("hop", hop, 1),
            axis=_per_field("axis", axis, -8),
        )


class RandomResizedCrop(Transform):
    """A part with a random share of the area and a random aspect ratio, resized to `size`."""

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
    ) -> None:
        super().__init__(
            "RandomResizedCrop",
            size=_size(size),
            scale=_range("scale", scale),
            ratio=_range("ratio", ratio),
        )


def _probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"p must be from 0 to 1, not {p!r}")
    return float(p)


class RandomHorizontalFlip(Transform):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__("RandomHorizontalFlip", p=_probability(p))


class RandomVerticalFlip(Transform):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__("RandomVerticalFlip", p=_probability(p))


class ToFloat(Transform):
    """To float32, times `scale`. By default pixels come to 0..1, and audio to -1..1."""

    def __init__(self, scale: float | None = None) -> None:
        if scale is not None and (scale == 0 or not math.isfinite(scale)):
            raise ValueError(f"scale must be a finite number other than 0, not {scale!r}")
        super().__init__("ToFloat", factor=float(scale or 0))


class Normalize(Transform):
    """(pixel / 255 - mean) / std, as float32: torchvision's ToTensor and Normalize in one."""

    def __init__(self, mean: float | Sequence[float], std: float | Sequence[float]) -> None:
        deviations = _per_channel("std", std)
        if 0 in deviations:
            raise ValueError("std must not be 0")
        super().__init__("Normalize", mean=_per_channel("mean", mean), std=deviations)


class ToMono(Transform):
    """The mean of audio's channels."""

    def __init__(self) -> None:
        super().__init__("ToMono")


class AsMask(Transform):
    """Marks a grey or palette PNG, or a 2-D array, as labels: it is resized without blending."""

    def __init__(self) -> None:
        super().__init__("AsMask")


# By field, or by a tuple of fields that share each random draw.
Transforms = Mapping[Any, Transform | Sequence[Transform]]


def describe(transforms: Transforms | None) -> list[tuple[list[str], list[dict[str, Any]]]]:
    """The transforms as the native module takes them."""
    if not isinstance(transforms, Mapping | None):
        raise TypeError('transforms must name their fields, as in {"image": [stoker.Resize(256)]}')
    groups = []
    normalized: set[str] = set()
    for key, given in (transforms or {}).items():
        fields = [key] if isinstance(key, str) else list(key)
        if not fields or len(set(fields)) < len(fields):
            raise ValueError(f"transforms must name each field of a group once, not {key!r}")
        chain = list(given) if isinstance(given, Sequence) else [given]
        for transform in chain:
            if not isinstance(transform, Transform):
                raise TypeError(
                    f"{transform!r} is not one of Stoker's transforms; "
                    "for Python code, use the Loader's callback="
                )
            if transform.settings.get("padding") and normalized.intersection(fields):
                raise ValueError("a crop pads with black, so it must come before Normalize")
            if isinstance(transform, Normalize):
                normalized.update(fields)
        groups.append((fields, [transform.settings for transform in chain]))
    return groups


def is_random(described: list[Any]) -> bool:
    """Whether any of the transforms that `describe` gave draws random numbers."""
    return any(step["name"].startswith("Random") for _, chain in described for step in chain)
