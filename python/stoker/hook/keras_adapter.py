"""Keras: its optimizers' updates, its saves, and the models that own the trained weights."""

from __future__ import annotations

import math
import weakref
from time import monotonic_ns
from typing import Any

from . import channel as events
from .channel import channel
from .framework_step import loaded
from .framework_wrap import observe

_MOST_MODULES = 40

_models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def install(package: str) -> None:
    model_class = loaded(f"{package}:Model") or ()

    def register(args: tuple[Any, ...], _: Any) -> None:
        if isinstance(args[0], model_class):
            _models[id(args[0])] = args[0]

    # Not __init__, whose signature Keras reads to save a model.
    observe(loaded(f"{package}.src.layers.layer:Layer"), "_initialize_tracker", register)
    observe(loaded(f"{package}.src.engine.training:Model"), "_init_batch_counters", register)
    for name in ("save_model", "save_weights_only"):
        observe(loaded(f"{package}.src.saving.saving_lib"), name, before_save, after_save)

    backend = loaded(f"{package}.src.backend.config:backend")
    if (backend is None or backend() == "tensorflow") and loaded("tensorflow") is not None:
        from .tf_step import observe_optimizer

        optimizers = f"{package}.src.optimizers"
        observe_optimizer(loaded(f"{optimizers}.base_optimizer:BaseOptimizer"), "apply")
        observe_optimizer(loaded(f"{optimizers}.optimizer:_BaseOptimizer"), "apply_gradients")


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
    owners = [(model, _weights(model)) for model in _models.values()]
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
