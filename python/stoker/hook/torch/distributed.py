"""Process groups: this process's rank, the timeout, and when its gradients are ready.

No communication hook is installed, since even the plain one can change the results.
"""

from __future__ import annotations

import datetime
import inspect
import sys
import weakref
from collections.abc import Callable
from time import monotonic_ns
from typing import Any

from ..core import pinning
from ..core.channel import channel
from ..core.events import SYNCHRONISED
from ..core.guard import hide_this_frame
from ..core.options import options
from ..core.wrapping import replace
from . import order as torch_order
from . import parallel, waits
from .device import timer
from .wrapping import callback, observe, torch

# DDP rebuilds its buckets after the first pass.
_SURVEYED_PASS = 2


class Arrivals:
    """An all-reduce evens the ranks' backward passes out. Their last gradients tell them apart."""

    def __init__(self) -> None:
        self.watching = False
        self._models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._passes = 0
        self._arrived = 0
        self._last_ready = 0
        self._handles: dict[int, Any] = {}

    def add_model(self, model: Any) -> None:
        self._models[id(model)] = model
        self.watching = hasattr(torch.Tensor, "register_post_accumulate_grad_hook")

    def before_backward(self) -> int:
        """Returns the pass's flags."""
        self._passes += 1
        self._arrived = 0
        models = list(self._models.values())
        if self._passes == _SURVEYED_PASS:
            on_gradient = callback(self._on_gradient)
            for parameter in (p for model in models for p in model.parameters() if p.requires_grad):
                self._handles[id(parameter)] = parameter.register_post_accumulate_grad_hook(
                    on_gradient
                )
        return SYNCHRONISED if any(model.require_forward_param_sync for model in models) else 0

    def after_backward(self, start: int) -> tuple[int, int]:
        """Returns how far into the pass its last gradient came, or 0, and the pass's number."""
        if len(self._handles) > 1:
            for key in [key for key in self._handles if key != self._last_ready]:
                self._handles.pop(key).remove()
        return max(self._arrived - start, 0), self._passes

    def _on_gradient(self, parameter: Any) -> None:
        self._last_ready = id(parameter)
        if timer.active and len(self._handles) == 1:
            timer.begin_wait()
        self._arrived = monotonic_ns()


arrivals = Arrivals()


def install() -> None:
    groups = getattr(torch.distributed, "distributed_c10d", None)
    if groups is None:
        return
    observe(groups, "_new_process_group_helper", _before_group, _after_group)
    for name in ("split_group", "set_timeout", "_set_pg_timeout"):
        original = getattr(groups, name, None)
        if "collective_timeout" in options and replace(groups, name, _with_our_timeout):
            for module in (torch.distributed, sys.modules.get("torch.distributed.device_mesh")):
                if getattr(module, name, None) is original:
                    setattr(module, name, getattr(groups, name))
    parallel.install()
    model = torch.nn.parallel.DistributedDataParallel
    observe(model, "__init__", lambda args, _: args[0], _after_wrapping)


def _after_wrapping(model: Any, _result: Any, failed: bool) -> None:
    if not failed:
        arrivals.add_model(model)


def _our_timeout() -> datetime.timedelta:
    return datetime.timedelta(seconds=float(options["collective_timeout"]))


def _with_our_timeout(original: Callable[..., Any]) -> Callable[..., Any]:
    place = list(inspect.signature(original).parameters).index("timeout")

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if len(args) > place:
            args = (*args[:place], _our_timeout(), *args[place + 1 :])
        else:
            kwargs["timeout"] = _our_timeout()
        try:
            return original(*args, **kwargs)
        except BaseException as error:
            hide_this_frame(error)
            raise

    return wrapper


def _before_group(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | None:
    """Returns True if only the finished group will know the ranks, as MPI's does."""
    size, rank, members, backend = args[:4]
    if "collective_timeout" in options:
        kwargs["timeout"] = _our_timeout()
    timeout = None if backend == "mpi" else kwargs.get("timeout")  # MPI has none.
    milliseconds = timeout and round(timeout.total_seconds() * 1000)
    known_size = size if size > 0 else None
    channel.note_once("process_group", size=known_size, backend=backend, timeout_ms=milliseconds)
    if not members and known_size:
        _join_world(rank, size)
    return None if members or known_size else True


def _after_group(_token: bool, result: Any, failed: bool) -> None:
    if not failed:
        _join_world(result[0].rank(), result[0].size())


def _join_world(rank: int, size: int) -> None:
    channel.note_once("trainer", rank=rank, world_size=size)
    pinning.pin_late(rank, size)
    torch_order.install()
    if size > 1:
        timer.switch_waits = waits.switch
