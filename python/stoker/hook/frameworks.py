"""Connects the hook to TensorFlow, Keras and JAX, once the job has imported them.

Lightning and the Hugging Face Trainer are PyTorch to the hook, and need no adapter.
"""

from __future__ import annotations

from .core.channel import channel
from .core.imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def watch() -> None:
    when_imported("tensorflow", _watch_tensorflow)
    when_imported("keras", _watch_keras)
    when_imported("tf_keras", _watch_keras)
    when_imported("jax", _watch_jax)


def _announce(module: Any, core: str) -> bool:
    """False for a module that only shares the framework's name, or is laid out in another way."""
    from .core.graph_step import loaded

    if loaded(core) is None:
        return False
    channel.note("framework", name=module.__name__, version=getattr(module, "__version__", None))
    return True


def _watch_tensorflow(tensorflow: Any) -> None:
    if _announce(tensorflow, "tensorflow.python.eager.context:executing_eagerly"):
        from .tensorflow import data as tf_data
        from .tensorflow import function as tf_function
        from .tensorflow import session as tf_session
        from .tensorflow import step as tf_step
        from .tensorflow import trace as tf_trace

        for part in (tf_data, tf_step, tf_function, tf_session, tf_trace):
            part.install()


def _watch_keras(keras: Any) -> None:
    from . import keras_adapter

    keras_adapter.install(keras.__name__)


def _watch_jax(jax: Any) -> None:
    if _announce(jax, "jax._src.core:trace_state_clean"):
        from .jax import compile as jax_compile
        from .jax import step as jax_step
        from .jax import trace as jax_trace

        for part in (jax_step, jax_compile, jax_trace):
            part.install()
