"""Crops, resizes and flips, and the masks and boxes that follow them."""

from collections.abc import Mapping, Sequence
from typing import Any

from stoker._checks import one_of, whole_number
from stoker.transforms.arguments import interpolation_name, positive_range, probability
from stoker.transforms.base import Transform

Size = int | Sequence[int]
_LARGEST_SIZE = 2**29


def _size(size: Any) -> list[int]:
    sizes = list(size) if isinstance(size, Sequence) else [size]
    if len(sizes) not in (1, 2):
        raise ValueError(f"size must be a number or (height, width), not {size!r}")
    return [whole_number("size", number, 1, _LARGEST_SIZE) for number in sizes]


def _per_field(name: str, values: Mapping[str, int] | None, lowest: int) -> dict[str, int]:
    if not isinstance(values, Mapping | None):
        raise TypeError(f'{name} must name its fields, as in {name}={{"mel": {values!r}}}')
    return {field: whole_number(name, value, lowest) for field, value in (values or {}).items()}


class Resize(Transform):
    """To (height, width), or with one number the shorter side to that and the longer to at most
    `max_size`. As for a PIL image, it is antialiased whatever `antialias` says.
    """

    def __init__(
        self,
        size: Size,
        interpolation: Any = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        sizes = _size(size)
        if max_size is not None:
            if len(sizes) > 1:
                raise ValueError("max_size needs a size that is one number")
            max_size = whole_number("max_size", max_size, sizes[0] + 1, _LARGEST_SIZE)
        super().__init__(
            "Resize", size=sizes, interpolation=interpolation_name(interpolation), max_size=max_size
        )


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

    is_random = True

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

    is_random = True

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Any = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__(
            "RandomResizedCrop",
            size=_size(size),
            scale=positive_range("scale", scale),
            ratio=positive_range("ratio", ratio),
            interpolation=interpolation_name(interpolation),
        )


class RandomHorizontalFlip(Transform):
    is_random = keeps_shape = True

    def __init__(self, p: float = 0.5) -> None:
        super().__init__("RandomHorizontalFlip", p=probability(p))


class RandomVerticalFlip(Transform):
    is_random = keeps_shape = True

    def __init__(self, p: float = 0.5) -> None:
        super().__init__("RandomVerticalFlip", p=probability(p))


class AsMask(Transform):
    """Marks a grey or palette PNG, or a 2-D array, as labels: it is resized without blending."""

    def __init__(self) -> None:
        super().__init__("AsMask")


class AsBoxes(Transform):
    """Marks an (n, 4) array as boxes in pixels, which follow the picture in their group.

    `format` is "xyxy" for corners, or "xywh". They come as float32, cut off at the picture's edges;
    one that is cropped away stays, with no area, so that each still has its label.
    """

    def __init__(self, format: str = "xyxy") -> None:
        name = str(getattr(format, "value", format)).lower()
        one_of("format", name, ("xyxy", "xywh"))
        super().__init__("AsBoxes", format=name)
        self.derived = {"have_sizes": name == "xywh"}
