"""JAX: times each compilation, and finds out why a function was compiled again."""

from __future__ import annotations

from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.graph_step import loaded, note_compilation, subject_of
from ..core.guard import guarded
from .trace import window

# In order. A trace alone is no compilation: eager differentiation makes them all the time.
_TRACE = "/jax/core/compile/jaxpr_trace_duration"
_LOWER = "/jax/core/compile/jaxpr_to_mlir_module_duration"
_COMPILE = "/jax/core/compile/backend_compile_duration"
_LONGEST_PAUSE_NS = 20_000_000
_MOST_FUNCTIONS = 1000

_latest: dict[str, tuple[int, int]] = {}
_shapes: dict[str, list[Any]] = {}


class Compilations:
    count = 0


def install() -> None:
    register = loaded("jax._src.monitoring:register_event_duration_secs_listener")
    if register:
        register(_listen)


def _listen(event: str, seconds: float, **details: Any) -> None:
    if event in (_TRACE, _LOWER, _COMPILE):
        _on_stage(event, seconds, details.get("fun_name"))


@guarded
def _on_stage(event: str, seconds: float, name: object) -> None:
    end = monotonic_ns()
    start = end - int(seconds * 1e9)
    if event != _COMPILE:
        _latest[event] = start, end
        return
    for stage in (_LOWER, _TRACE):
        began, ended = _latest.pop(stage, (0, 0))
        if start - ended < _LONGEST_PAUSE_NS:
            start = min(start, began)
    channel.span(events.COMPILE, start, end, subject_of(_plain(str(name))))
    Compilations.count += 1
    window.unsettle()


def _plain(name: str) -> str:
    return name[4:-1] if name.startswith("jit(") else name.removeprefix("jit_")


def explain(function: Any, arguments: list[Any]) -> None:
    """Call when `function` has been compiled for these flattened arguments."""
    name = str(getattr(getattr(function, "func", function), "__name__", type(function).__name__))
    shapes = [getattr(argument, "shape", ()) for argument in arguments]
    earlier = _shapes.get(name, shapes)
    if name in _shapes or len(_shapes) < _MOST_FUNCTIONS:
        _shapes[name] = shapes
    changes = [(old, new) for old, new in zip(earlier, shapes, strict=False) if old != new]
    if changes:
        reason = "the shape of an argument went from {} to {}".format(*changes[0])
        note_compilation(name, "shape", reason)
    elif len(earlier) != len(shapes):
        note_compilation(name, "shape", "the length of a list or dict among its arguments")
    else:
        note_compilation(name, None, None)
