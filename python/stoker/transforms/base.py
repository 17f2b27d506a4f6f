"""What all transforms have, and how a Loader's are handed to the native module."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stoker.transforms.arguments import probability


class Transform:
    is_random = False
    keeps_shape = False  # And type, so that a batch may hold samples with and without it.

    def __init__(self, name: str, **settings: Any) -> None:
        self.settings = {"name": name, **settings}
        self.derived: dict[str, Any] = {}  # Tables and the like, too long to show.

    def __repr__(self) -> str:
        shown = (f"{key}={value}" for key, value in self.settings.items() if key != "name")
        return f"{self.settings['name']}({', '.join(shown)})"


class RandomApply(Transform):
    """All of `transforms` with the chance `p`, or none. They must keep a sample's shape."""

    keeps_shape = True

    def __init__(self, transforms: Sequence[Transform], p: float = 0.5) -> None:
        for each in _checked(transforms):
            if not each.keeps_shape:
                raise ValueError(
                    f"RandomApply cannot hold {each.settings['name']}, "
                    "which changes a sample's shape or type"
                )
        super().__init__("RandomApply", transforms=_checked(transforms), p=probability(p))


# By field, or by a tuple of fields that share each random draw.
Transforms = Mapping[Any, Transform | Sequence[Transform]]


def _checked(given: Any) -> list[Transform]:
    chain = list(given) if isinstance(given, Sequence) else [given]
    for transform in chain:
        if not isinstance(transform, Transform):
            raise TypeError(
                f"{transform!r} is not one of Stoker's transforms; "
                "for Python code, use the Loader's callback="
            )
    return chain


def _flattened(
    chain: list[Transform], gates: dict[int, float], numbers: Iterator[int]
) -> Iterator[dict[str, Any]]:
    for each in chain:
        if isinstance(each, RandomApply):
            yield from _flattened(
                each.settings["transforms"], {**gates, next(numbers): each.settings["p"]}, numbers
            )
        else:
            settings = {
                name: value
                for name, value in (each.settings | each.derived).items()
                if value is not None
            }
            yield {**settings, "gates": gates, "is_random": each.is_random or bool(gates)}


def describe(transforms: Transforms | None) -> list[tuple[list[str], list[dict[str, Any]]]]:
    """The transforms as the native module takes them."""
    if not isinstance(transforms, Mapping | None):
        raise TypeError('transforms must name their fields, as in {"image": [stoker.Resize(256)]}')
    groups = []
    normalized: set[str] = set()
    gate_numbers = itertools.count()
    for key, given in (transforms or {}).items():
        fields = [key] if isinstance(key, str) else list(key)
        if not fields or len(set(fields)) < len(fields):
            raise ValueError(f"transforms must name each field of a group once, not {key!r}")
        steps = list(_flattened(_checked(given), {}, gate_numbers))
        for step in steps:
            if step.get("padding") and normalized.intersection(fields):
                raise ValueError("a crop pads with black, so it must come before Normalize")
            if step["name"] == "Normalize":
                normalized.update(fields)
        groups.append((fields, steps))
    return groups


def is_random(described: list[Any]) -> bool:
    """Whether any of the transforms that `describe` gave draws random numbers."""
    return any(step["is_random"] for _, chain in described for step in chain)
