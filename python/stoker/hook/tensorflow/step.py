"""TensorFlow's gradients, updates and checkpoints, and the variables that it trains."""

from __future__ import annotations

from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.graph_step import loaded, note_step
from ..core.keras_models import after_save, before_save, describe_models, size_of
from ..core.wrapping import observe
from . import graph as tf_graph
from .graph import built, is_eager
from .trace import window

# A second model, such as a GAN's generator, may get its first gradients a few passes in.
_SURVEYED_PASSES = 12


class Variables:
    def __init__(self) -> None:
        self.unreported = False
        self._sizes: dict[int, int] = {}

    def add(self, sources: Any) -> None:
        for source in loaded("tensorflow.python.util.nest").flatten(sources):
            # A gradient may be taken with respect to an input too.
            if id(source) not in self._sizes and hasattr(source, "trainable"):
                self._sizes[id(source)] = size_of(source)
                self.unreported = True
                _note_device(getattr(source, "_value", source))

    def report(self) -> None:
        self.unreported = False
        channel.note("model", **describe_models(self._sizes))


def _note_device(variable: Any) -> None:
    _, _, device = str(getattr(variable, "device", "")).lower().rpartition("device:")
    if device.startswith(("gpu", "tpu")):
        channel.note_once("device", name=device)


variables = Variables()
_eager_passes = 0


def install() -> None:
    tape = loaded("tensorflow.python.eager.backprop:GradientTape")
    observe(tape, "gradient", _before_gradient, _after_gradient)
    observe(loaded("tensorflow.python.ops.gradients_util"), "_GradientsHelper", _in_graph_gradient)
    observe_optimizer(loaded("tensorflow.python.training.optimizer:Optimizer"), "apply_gradients")
    checkpoint = loaded("tensorflow.python.checkpoint.checkpoint:Checkpoint")
    observe(checkpoint, "_write", before_save, after_save)


def observe_optimizer(optimizer: Any, method: str) -> None:
    observe(optimizer, method, _before_update, _after_update)


def _in_graph_gradient(args: tuple[Any, ...], _: Any) -> None:
    # With a source graph, TensorFlow is deriving one function's backward pass for its own use.
    if len(args) == 9:
        built[tf_graph.GRADIENT] += 1
        variables.add(args[1])


def _before_gradient(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int | None:
    global _eager_passes
    eager = is_eager()
    if not eager or _eager_passes < _SURVEYED_PASSES:
        variables.add(args[2] if len(args) > 2 else kwargs.get("sources"))
    if not eager:
        built[tf_graph.GRADIENT] += 1
        return None
    _eager_passes += 1
    if _eager_passes == 1:
        note_step("tensorflow", "eager")
    if variables.unreported:
        variables.report()
    if window.wanted:
        window.before_gradient()
    return monotonic_ns()


def _after_gradient(start: int, _result: Any, _failed: bool) -> None:
    channel.span(events.BACKWARD, start, monotonic_ns())


def _before_update(args: tuple[Any, ...], _: Any) -> tuple[int, int] | None:
    if is_eager():
        return id(args[0]) >> 4 & 0x7FFFFFFF, monotonic_ns()
    built[tf_graph.UPDATE] += 1
    return None


def _after_update(token: tuple[int, int], _result: Any, _failed: bool) -> None:
    channel.span(events.OPTIMIZER, token[1], monotonic_ns(), token[0])
    if window.wanted:
        window.after_update()
