"""Keeps count of what TensorFlow builds into graphs, to learn what a tf.function does.

The counts are shared between threads, since a distribution strategy traces replicas on its own.
"""

from __future__ import annotations

from collections.abc import Callable

from ..core.graph_step import loaded

GRADIENT, UPDATE, READ, TRACE = range(4)

built = [0, 0, 0, 0]
is_eager: Callable[[], bool] = loaded("tensorflow.python.eager.context:executing_eagerly") or bool
