"""JAX: a step is a call of a compiled function that takes gradients, or an eager gradient.

Compiled functions are not wrapped: JAX calls a hook after each, which it has for debug_nans.
"""

from __future__ import annotations

import math
import sys
import weakref
from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.ending import at_end
from ..core.graph_step import loaded, note_step, subject_of
from ..core.guard import guarded
from ..core.padding import Schedule, note_arrays
from ..core.places import HOOK_FOLDER, calling_place
from ..core.wrapping import observe
from . import compile as jax_compile
from .compile import Compilations
from .progress import Progress
from .trace import window

_LOOPS = ("scan", "while")
_SURVEYED_GRADIENTS = 12
_MOST_FIELDS = 32

_is_top_level = loaded("jax._src.core:trace_state_clean")
_progress = Progress()
_padding = Schedule()
_trainers: dict[int, tuple[int, Any]] = {}  # By the function's id: its subject, and a reference.
_models: dict[tuple[Any, ...], int] = {}


class _Gradients:
    depth = 0
    taken = 0
    in_trace = False  # So the next function of the user's to run is one that trains.


class _ChainedHook:
    """Stands in for JAX's setting, which it overwrites whenever debug_nans is switched."""

    def __init__(self, setting: Any) -> None:
        self._setting = setting
        self.set_global(setting.get_global())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._setting, name)

    # While JAX's own hook is on, steps go uncounted and its errors read as they always do.
    def set_global(self, hook: Any) -> None:
        self._setting.set_global(hook or _after_fast_call)

    def set_local(self, hook: Any) -> None:
        self._setting.set_local(hook or _after_fast_call)


def install() -> None:
    for module in ("jax._src.source_info_util", "jax._src.traceback_util"):
        if exclude := loaded(f"{module}:register_exclusion"):
            exclude(HOOK_FOLDER)
    observe(loaded("jax._src.interpreters.ad"), "linearize", _before_gradient, _after_gradient)
    observe(loaded("jax._src.pjit"), "_run_python_pjit", _before_slow_call, _after_slow_call)
    observe(loaded("jax._src.lax.lax:dot_general_p"), "bind", _before_product)
    observe(loaded("jax._src.lax.convolution:conv_general_dilated_p"), "bind", _before_product)
    api = loaded("jax._src.api")
    if hasattr(getattr(api, "_post_hook_state", None), "get_global"):
        setting = api._post_hook_state
        api._post_hook_state = _ChainedHook(setting)
        at_end(lambda: _let_go(api, setting))


def _let_go(api: Any, setting: Any) -> None:
    """JAX waits for queued work when its last array goes. If one is left, the exit may crash."""
    _progress.forget()
    _trainers.clear()
    api._post_hook_state = setting
    if setting.get_global() is _after_fast_call:
        setting.set_global(None)
    if setting.get_local() is _after_fast_call:
        setting.set_local(None)


def _is_being_compiled() -> bool:
    """A gradient under vmap is not at the top level either, and yet runs eagerly."""
    frame = None if _is_top_level() else sys._getframe()
    while frame is not None and not frame.f_code.co_name.startswith("trace_to_jaxpr"):
        frame = frame.f_back
    return frame is not None


def _before_gradient(args: tuple[Any, ...], _: Any) -> bool:
    _Gradients.depth += 1
    if _Gradients.depth == 1 and _Gradients.taken < _SURVEYED_GRADIENTS:
        _count_parameters(args[1:])
    return _Gradients.depth == 1


def _after_gradient(outermost: bool, _result: Any, failed: bool) -> None:
    _Gradients.depth -= 1
    if failed or not outermost:
        return
    _Gradients.taken += 1
    if _is_being_compiled():
        _Gradients.in_trace = True
        return
    if _Gradients.taken <= _SURVEYED_GRADIENTS:
        note_step("jax", "eager")
        _note_device()
    now = monotonic_ns()
    channel.span(events.BACKWARD, now, now)
    if window.wanted:
        window.step()


def _count_parameters(primals: tuple[Any, ...]) -> None:
    if primals and type(primals[0]).__name__ == "FlatTree":
        primals = tuple(primals[0])
    shapes = tuple(tuple(getattr(primal, "shape", (0,))) for primal in primals)
    if shapes not in _models and all(type(n) is int for shape in shapes for n in shape):
        _models[shapes] = sum(map(math.prod, shapes))
        total = sum(_models.values())
        channel.note("model", parameters=total, trainable=total)


def _note_device() -> None:
    backend = loaded("jax._src.xla_bridge:_default_backend")
    if getattr(backend, "platform", "cpu") != "cpu":
        channel.note_once("device", name=f"{backend.platform}:{backend.local_devices()[0].id}")


def _is_jaxs_own(function: Any) -> bool:
    if getattr(function, "_apply_primitive", False):
        return function.__name__ not in _LOOPS
    return str(getattr(function, "__module__", "")).startswith(("jax._src.numpy", "jax.numpy"))


def _before_slow_call(args: tuple[Any, ...], _: Any) -> tuple[Any, Any, int] | None:
    if len(args) < 3:
        return None
    if _is_top_level():
        return args[2], args[1], Compilations.count
    if id(args[2]) in _trainers and _is_being_compiled():
        _Gradients.in_trace = True
    return None


def _after_slow_call(token: tuple[Any, Any, int], result: Any, failed: bool) -> None:
    function, arguments, compilations = token
    if failed:
        return
    if Compilations.count != compilations:
        jax_compile.explain(function, arguments)
        if not _is_jaxs_own(function):
            channel.note_once("compiled_call", **calling_place())
    _after_call(function, result[:1])


@guarded
def _after_fast_call(compiled: Any, args: Any, kwargs: Any, outputs: Any) -> None:
    function = getattr(compiled, "_fun", compiled)
    _after_call(function, outputs)
    if id(function) in _trainers:
        _padding.pause -= 1
        if _padding.pause < 0:
            _padding.restart()
            note_arrays([_on_host(each) for each in (*args, *kwargs.values())])


def _on_host(value: Any) -> Any:
    """Integers in the CPU's memory are read in place. Parameters, in their trees, are not."""
    if type(value) is dict and len(value) < _MOST_FIELDS:
        return {k: _on_host(v) for k, v in value.items() if type(v) is not dict}
    if type(value).__name__ != "ArrayImpl" or value.dtype.kind not in "iub" or value.is_deleted():
        return value
    is_near = [each.platform for each in value.devices()] == ["cpu"] and value.is_ready()
    return sys.modules["numpy"].asarray(value) if is_near else None


def _before_product(args: tuple[Any, ...], _: Any) -> None:
    if _Gradients.depth and _Gradients.taken < _SURVEYED_GRADIENTS and args:
        types = [each.dtype for each in args[:2] if hasattr(each, "dtype")]
        widest = max(types, key=lambda each: each.itemsize, default=None)
        channel.note_once("computes", dtype=widest, **calling_place())


def _after_call(function: Any, outputs: Any) -> None:
    if _Gradients.in_trace and not _is_jaxs_own(function):
        _Gradients.in_trace = False
        _meet(function)
    trainer = _trainers.get(id(function))
    if trainer is None:
        return
    now = monotonic_ns()
    known, at_most = _progress.since_last_step(outputs, now)
    channel.span(events.OPTIMIZER, now, now, trainer[0], cpu=at_most, inner=known, amount=1)
    if window.wanted:
        window.step()


def _meet(function: Any) -> None:
    key = id(function)
    try:
        reference: Any = weakref.ref(function, lambda _: _trainers.pop(key, None))
    except TypeError:
        reference = function
    _trainers[key] = subject_of(str(getattr(function, "__name__", ""))), reference
    note_step("jax", "compiled")
    _note_device()
