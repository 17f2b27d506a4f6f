"""Random changes to a picture that keep its size."""

from collections.abc import Sequence
from typing import Any

from stoker._checks import whole_number
from stoker.transforms.arguments import (
    interpolation_name,
    number,
    per_channel,
    positive_range,
    probability,
)
from stoker.transforms.base import Transform

Range = float | Sequence[float]


class _Augmentation(Transform):
    is_random = keeps_shape = True


def _policy(bins: int, interpolation: Any, fill: Range | None) -> dict[str, Any]:
    return {
        "num_magnitude_bins": whole_number("num_magnitude_bins", bins, 2),
        "interpolation": interpolation_name(interpolation),
        "fill": [
            number("fill", level, 0, 255)
            for level in per_channel("fill", 0 if fill is None else fill)
        ],
    }


class RandAugment(_Augmentation):
    """`num_ops` of fourteen operations, each as strong as bin `magnitude`."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Any = "nearest",
        fill: Range | None = None,
    ) -> None:
        policy = _policy(num_magnitude_bins, interpolation, fill)
        super().__init__(
            "RandAugment",
            num_ops=whole_number("num_ops", num_ops, 0, 1000),
            magnitude=whole_number("magnitude", magnitude, 0, num_magnitude_bins - 1),
            **policy,
        )


class TrivialAugmentWide(_Augmentation):
    """One of fourteen operations, at a random strength."""

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: Any = "nearest",
        fill: Range | None = None,
    ) -> None:
        super().__init__("TrivialAugmentWide", **_policy(num_magnitude_bins, interpolation, fill))


def _jitter_range(name: str, given: Range | None) -> list[float]:
    centre, lowest, highest = (0, -0.5, 0.5) if name == "hue" else (1, 0, 1e6)
    if not isinstance(given, Sequence):
        reach = number(name, given or 0, 0, highest)
        given = [max(centre - reach, lowest), centre + reach]
    if len(given) != 2 or not lowest <= given[0] <= given[1] <= highest + centre:
        raise ValueError(
            f"{name} must be (lowest, highest), from {lowest} to {highest}, not {given!r}"
        )
    return [float(bound) for bound in given]


class ColorJitter(_Augmentation):
    """Each is a range of factors, or how far a factor may be from 1; a hue is part of a turn."""

    def __init__(
        self,
        brightness: Range | None = 0,
        contrast: Range | None = 0,
        saturation: Range | None = 0,
        hue: Range | None = 0,
    ) -> None:
        given = {
            "brightness": brightness,
            "contrast": contrast,
            "saturation": saturation,
            "hue": hue,
        }
        ranges = {name: _jitter_range(name, each) for name, each in given.items()}
        super().__init__("ColorJitter", **ranges)
        self.derived = {"ranges": [bound for bounds in ranges.values() for bound in bounds]}


class RandomGrayscale(_Augmentation):
    """Grey, in all three channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__("RandomGrayscale", p=probability(p))


class GaussianBlur(_Augmentation):
    """`kernel_size` is one odd number, or (width, height). `sigma` is drawn from its range."""

    def __init__(self, kernel_size: int | Sequence[int], sigma: Range = (0.1, 2.0)) -> None:
        sizes = list(kernel_size) if isinstance(kernel_size, Sequence) else [kernel_size]
        if len(sizes) not in (1, 2) or any(
            whole_number("kernel_size", size, 1) % 2 == 0 for size in sizes
        ):
            raise ValueError(f"kernel_size must be one odd number or two, not {kernel_size!r}")
        sigmas = positive_range("sigma", sigma if isinstance(sigma, Sequence) else (sigma, sigma))
        super().__init__("GaussianBlur", kernel_size=[int(sizes[0]), int(sizes[-1])], sigma=sigmas)


class RandomErasing(_Augmentation):
    """Fills a random rectangle with `value`, or for "random" with normal noise. It comes last."""

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Range | str = 0,
        inplace: bool = False,
    ) -> None:
        if isinstance(value, str) and value != "random":
            raise ValueError(f'value must be numbers or "random", not {value!r}')
        if len(scale) != 2 or not 0 <= scale[0] <= scale[1] <= 1:
            raise ValueError(f"scale must be (lowest, highest), from 0 to 1, not {scale!r}")
        super().__init__(
            "RandomErasing",
            p=probability(p),
            scale=[float(each) for each in scale],
            ratio=positive_range("ratio", ratio),
            value=value,
        )
        self.derived = (
            {"noise": True} if isinstance(value, str) else {"fill": per_channel("value", value)}
        )
