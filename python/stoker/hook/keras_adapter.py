"""Keras: its optimizers' updates, its saves, and the models that own the trained weights."""

from __future__ import annotations

from typing import Any

from .core.graph_step import loaded
from .core.keras_models import after_save, before_save, models
from .core.wrapping import observe


def install(package: str) -> None:
    model_class = loaded(f"{package}:Model") or ()

    def register(args: tuple[Any, ...], _: Any) -> None:
        if isinstance(args[0], model_class):
            models[id(args[0])] = args[0]

    # Not __init__, whose signature Keras reads to save a model.
    observe(loaded(f"{package}.src.layers.layer:Layer"), "_initialize_tracker", register)
    observe(loaded(f"{package}.src.engine.training:Model"), "_init_batch_counters", register)
    for name in ("save_model", "save_weights_only"):
        observe(loaded(f"{package}.src.saving.saving_lib"), name, before_save, after_save)

    backend = loaded(f"{package}.src.backend.config:backend")
    if (backend is None or backend() == "tensorflow") and loaded("tensorflow") is not None:
        from .tensorflow.step import observe_optimizer

        optimizers = f"{package}.src.optimizers"
        observe_optimizer(loaded(f"{optimizers}.base_optimizer:BaseOptimizer"), "apply")
        observe_optimizer(loaded(f"{optimizers}.optimizer:_BaseOptimizer"), "apply_gradients")
