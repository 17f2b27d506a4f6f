"""Puts timing events around each place where the model's stream waits for other ranks.

NCCL's kernels spin until every rank has come, so a waiting GPU looks as busy as a working one. A
stream waits in a collective that runs on it, in `Work.wait`, or for an event of a stream that runs
collectives, as under FSDP. Those calls are wrapped only during a burst of timing.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ..core.channel import channel
from ..core.guard import give_up, hide_this_frame
from .device import timer
from .wrapping import is_tracing, torch

_COLLECTIVES = """allreduce allreduce_coalesced allgather allgather_coalesced _allgather_base
all_gather_single all_gather_single_coalesced allgather_into_tensor_coalesced reduce reduce_scatter
_reduce_scatter_base reduce_scatter_single reduce_scatter_single_coalesced broadcast barrier gather
reduce_scatter_tensor_coalesced gather_single scatter alltoall alltoall_base all_to_all_single
""".split()
_MOST_STREAMS = 64

# Says whether the call makes the model's stream wait.
_Test = Callable[[Any, list[Any]], bool]

_collective_streams: list[Any] = []
_replaced: list[tuple[type, str, Any, Any]] = []


def _watching(original: Any, test: _Test) -> Any:
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        began = False
        if not is_tracing() and channel.enabled:
            try:
                began = test(self, [*args, *kwargs.values()]) and timer.begin_wait()
            except Exception as error:
                give_up(error)
        try:
            return original(self, *args, **kwargs)
        except BaseException as error:
            hide_this_frame(error)
            raise
        finally:
            if began:
                try:
                    timer.end_wait()
                except Exception as error:
                    give_up(error)

    return wrapper


def _waits_here(*_: Any) -> bool:
    if timer.is_on_models_stream():
        return True
    stream = torch.cuda.current_stream()
    if stream not in _collective_streams and len(_collective_streams) < _MOST_STREAMS:
        _collective_streams.append(stream)
    return False


def _runs_here(_group: Any, arguments: list[Any]) -> bool:
    return _waits_here() and any(getattr(each, "asyncOp", True) is False for each in arguments)


def _remember_stream(event: Any, arguments: list[Any]) -> bool:
    if _collective_streams:
        stream = next(iter(arguments), None) or torch.cuda.current_stream()
        event._stoker_follows_collective = stream in _collective_streams
    return False


def _waits_for_collective(event: Any, arguments: list[Any]) -> bool:
    follows = getattr(event, "_stoker_follows_collective", False)
    return follows and timer.is_on_models_stream(next(iter(arguments), None))


# pybind11 takes a wrapper for an override, and calls it again without end unless it has that name.
WRAPPER_CODES = {
    name: _watching(None, _waits_here).__code__.replace(co_name=name)
    for name in (*_COLLECTIVES, "wait", "trigger_wait", "record")
}


def _wrap(owner: type, names: list[str], test: _Test) -> None:
    for name in names:
        if original := vars(owner).get(name):
            wrapper = _watching(original, test)
            wrapper.__code__ = WRAPPER_CODES[name]
            setattr(owner, name, wrapper)
            _replaced.append((owner, name, original, wrapper))


def switch(on: bool) -> None:
    while _replaced:
        owner, name, original, wrapper = _replaced.pop()
        if vars(owner).get(name) is wrapper:
            setattr(owner, name, original)
    if not on:
        return
    group, work = torch.distributed.ProcessGroup, torch.distributed.Work
    for owner in (group, *group.__subclasses__()):
        _wrap(owner, _COLLECTIVES, _runs_here)
    for owner in (work, *work.__subclasses__()):
        _wrap(owner, ["wait"], _waits_here)
    _wrap(torch.cuda.Event, ["record"], _remember_stream)
    _wrap(torch.cuda.Event, ["wait"], _waits_for_collective)
    functional = sys.modules.get("torch.distributed._functional_collectives")
    if hasattr(functional, "AsyncCollectiveTensor") and not timer.compiler_is_in_use:
        _wrap(vars(functional)["AsyncCollectiveTensor"], ["wait", "trigger_wait"], _waits_here)
