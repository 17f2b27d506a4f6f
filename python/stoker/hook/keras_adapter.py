"""Keras: its optimizers' updates, its saves, and the models that own the trained weights."""

from __future__ import annotations

from typing import Any

from .core.channel import channel
from .core.graph_step import loaded
from .core.keras_models import after_save, before_save, models
from .core.padding import note_arrays
from .core.places import calling_place
from .core.wrapping import observe

_DEFAULT_BATCH = 32
_BATCHES_MEASURED = 12


def _before_fit(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Only arrays can be read without running the job's pipeline."""
    layers = [each for each in args[0]._flatten_layers() if vars(each).get("_trainable_variables")]
    types = [each.compute_dtype for each in layers or [args[0]]]
    channel.note_once("computes", dtype=max(types, key=types.count), **calling_place())
    inputs = args[1] if len(args) > 1 else kwargs.get("x")
    size = (args[3] if len(args) > 3 else kwargs.get("batch_size")) or _DEFAULT_BATCH
    for start in range(0, _BATCHES_MEASURED * size, size):
        note_arrays(inputs, slice(start, start + size))


def install(package: str) -> None:
    model_class = loaded(f"{package}:Model") or ()

    def register(args: tuple[Any, ...], _: Any) -> None:
        if isinstance(args[0], model_class):
            models[id(args[0])] = args[0]

    # Not __init__, whose signature Keras reads to save a model.
    observe(loaded(f"{package}.src.layers.layer:Layer"), "_initialize_tracker", register)
    observe(loaded(f"{package}.src.engine.training:Model"), "_init_batch_counters", register)
    observe(model_class or None, "fit", _before_fit)
    for name in ("save_model", "save_weights_only"):
        observe(loaded(f"{package}.src.saving.saving_lib"), name, before_save, after_save)

    backend = loaded(f"{package}.src.backend.config:backend")
    if (backend is None or backend() == "tensorflow") and loaded("tensorflow") is not None:
        from .tensorflow.step import observe_optimizer

        optimizers = f"{package}.src.optimizers"
        observe_optimizer(loaded(f"{optimizers}.base_optimizer:BaseOptimizer"), "apply")
        observe_optimizer(loaded(f"{optimizers}.optimizer:_BaseOptimizer"), "apply_gradients")
