"""Keras's models and saves, whichever framework runs them."""

from __future__ import annotations

import math
import weakref
from time import monotonic_ns
from typing import Any

from . import events
from .channel import channel

_MOST_MODULES = 40

models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def before_save(*_: Any) -> int:
    return monotonic_ns()


def after_save(start: int, _result: Any, _failed: bool) -> None:
    channel.span(events.SAVE, start, monotonic_ns())


def size_of(variable: Any) -> int:
    return math.prod(length or 0 for length in variable.shape)


def _weights(layer: Any) -> dict[int, Any]:
    try:
        return {id(weight): weight for weight in layer.weights}
    except ValueError:  # Keras 2 refuses for a model that is not built.
        return {}


def _counts(weights: dict[int, Any], trained: dict[int, int]) -> tuple[int, int]:
    return sum(map(size_of, weights.values())), sum(trained.get(key, 0) for key in weights)


def describe_models(trained: dict[int, int]) -> dict[str, Any]:
    """The fields of a "model" note, given the sizes of the trained variables by their ids."""
    owners = [(model, _weights(model)) for model in models.values()]
    roots, weights = [], {}
    for model, own in sorted(owners, key=lambda owner: -len(owner[1])):
        if any(key in trained and key not in weights for key in own):
            roots.append(model)
            weights.update(own)
    total, owned = _counts(weights, trained)
    trainable = sum(trained.values())
    fields = {
        "name": " + ".join(root.name for root in roots[:4]),
        "parameters": total + trainable - owned,
        "trainable": trainable,
    }
    parts = roots[0].layers if len(roots) == 1 else roots
    rows = sorted(((*_counts(_weights(part), trained), part.name) for part in parts), reverse=True)
    for index, row in enumerate(row for row in rows[:_MOST_MODULES] if row[0]):
        fields[f"module{index}"] = " ".join(map(str, row))
    return fields
