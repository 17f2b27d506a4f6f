"""Changes of type and scale."""

import math
from collections.abc import Sequence

from stoker.transforms.arguments import per_channel
from stoker.transforms.base import Transform


class ToFloat(Transform):
    """To float32, times `scale`. By default pixels come to 0..1, and audio to -1..1."""

    def __init__(self, scale: float | None = None) -> None:
        if scale is not None and (scale == 0 or not math.isfinite(scale)):
            raise ValueError(f"scale must be a finite number other than 0, not {scale!r}")
        super().__init__("ToFloat", factor=float(scale or 0))


class Normalize(Transform):
    """(pixel / 255 - mean) / std, as float32: torchvision's ToTensor and Normalize in one."""

    def __init__(
        self, mean: float | Sequence[float], std: float | Sequence[float], inplace: bool = False
    ) -> None:
        deviations = per_channel("std", std)
        if 0 in deviations:
            raise ValueError("std must not be 0")
        super().__init__("Normalize", mean=per_channel("mean", mean), std=deviations)


class ToMono(Transform):
    """The mean of audio's channels."""

    def __init__(self) -> None:
        super().__init__("ToMono")
