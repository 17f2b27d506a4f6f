"""The training step: backward passes, updates, saves, and the debug modes that slow them."""

from __future__ import annotations

import itertools
import sys
from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.ending import on_removal
from ..core.guard import give_up
from ..core.places import calling_place
from .anomaly import CheckTimer
from .device import timer
from .distributed import arrivals
from .engine import engine
from .graphs import capture
from .keepers import keepers
from .losses import losses
from .model import models
from .model_facts import allocations
from .survey import survey
from .trace import window
from .wrapping import backward_pass_id, is_tracing, observe, torch

_PROFILER_TOOL = 2  # sys.monitoring.PROFILER_ID, which cProfile takes from Python 3.12 on.
_PASSES_PER_TIMED_CHECK = 9

_BackwardPass = tuple[int, "CheckTimer | None", int]

_anomaly_passes = itertools.count(1)
_step_started: dict[int, int] = {}
_updated_in_pass: dict[int, None] = {}  # The optimizers that the running backward pass has stepped.
_is_anomaly_enabled = torch.is_anomaly_enabled
_is_profiler_enabled = torch.autograd._profiler_enabled
_profiler_state = vars(torch.autograd.profiler)
_is_tracemalloc_on = __import__("_tracemalloc").is_tracing
_monitoring_tool = getattr(getattr(sys, "monitoring", None), "get_tool", None)


def install() -> None:
    # The engine's entry point lies below everything that torch.compile traces or recognises.
    if not observe(torch.autograd, "_engine_run_backward", _before_backward, _after_backward):
        observe(torch.autograd, "backward", _before_backward, _after_backward)

    optimizers = sys.modules["torch.optim.optimizer"]
    if hasattr(optimizers, "register_optimizer_step_pre_hook"):
        on_removal(optimizers.register_optimizer_step_pre_hook(_before_update).remove)
        on_removal(optimizers.register_optimizer_step_post_hook(_after_update).remove)
    # A scaler that finds an overflow skips the optimizer, and that is a step too.
    scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
    observe(scaler, "step", _before_scaled_update, _after_scaled_update)

    on_removal(lambda: setattr(torch, "save", torch.serialization.save))
    observe(torch.serialization, "save", _before_save, _after_save)
    # TorchScript knows its built-in functions by their identity.
    scriptable = sys.modules.get("torch.jit._builtins")
    scripted_as = scriptable and scriptable._find_builtin(torch.save)
    torch.save = torch.serialization.save
    if scriptable and scripted_as:
        scriptable._register_builtin(torch.save, scripted_as)

    observe(torch.autograd.set_detect_anomaly, "__init__", _note_anomaly_mode)
    observe(torch.autograd.detect_anomaly, "__enter__", _note_anomaly_mode)


def _debug_flags() -> int:
    flags = events.ANOMALY_MODE if _is_anomaly_enabled() else 0
    # PyTorch's own note of this, where it keeps one, spares a slow call.
    if _profiler_state.get("_is_profiler_enabled", True) and _is_profiler_enabled():
        flags |= events.PROFILER_ON
    tracer = sys.gettrace() or sys.getprofile()
    if tracer or (_monitoring_tool and _monitoring_tool(_PROFILER_TOOL)):
        flags |= events.TRACER_ON
        if code := getattr(tracer, "__code__", None):
            place = {
                "file": code.co_filename,
                "line": code.co_firstlineno,
                "function": code.co_name,
            }
            channel.note_once("tracer", **place)
    if _is_tracemalloc_on():
        flags |= events.TRACEMALLOC_ON
    return flags


def _before_backward(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _BackwardPass | None:
    # Reentrant checkpointing runs a pass inside the pass for each of its blocks.
    if backward_pass_id() >= 0:
        return None
    if capture.running:
        capture.holds(events.BACKWARD)
        return None
    if window.wanted:
        # No labelled region is open here, as one is in an optimizer's hooks.
        window.before_gradient()
    if survey.wanted:
        survey.before_backward(args[0])
    if keepers.wants_graph:
        keepers.measure_graph(args[0])
    if losses.wanted:
        losses.add(args[0])
    flags = 0 if survey.tracer else _debug_flags()
    if not kwargs.get("accumulate_grad", True):
        flags |= events.GRADIENT_ONLY
    if models.watches_weights and models.weights_changed():
        flags |= events.WEIGHTS_CHANGED
    if arrivals.watching:
        flags |= arrivals.before_backward()
    checks = _time_checks(args[0]) if flags & events.ANOMALY_MODE else None
    if models.surveying and timer.has_device:
        engine.find_thread(args[0])
    if timer.active:
        timer.follow_caller()
        timer.boundary()
    return flags, checks, monotonic_ns()


def _time_checks(outputs: Any) -> CheckTimer | None:
    # On a device each check also waits for the node's kernels, which are no waste.
    if next(_anomaly_passes) % _PASSES_PER_TIMED_CHECK or torch.cuda.is_initialized():
        return None
    return CheckTimer(outputs if isinstance(outputs, (tuple, list)) else [outputs])


def _after_backward(token: _BackwardPass, _result: Any, failed: bool) -> None:
    flags, checks, start = token
    end = monotonic_ns()
    if failed:
        flags |= events.FAILED
    arrival, number = arrivals.after_backward(start) if arrivals.watching else (0, 0)
    checking = checks.finish() if checks else 0
    channel.span(events.BACKWARD, start, end, number & 0x7FFFFFFF, flags, arrival, checking)
    if _updated_in_pass:
        channel.span(events.OPTIMIZER, end, end, min(_updated_in_pass))
        _updated_in_pass.clear()
        if window.wanted:
            window.after_update()
    timer.after_work()
    if models.surveying and not failed:
        models.after_backward(accumulated=not flags & events.GRADIENT_ONLY)
    if survey.wanted and not failed:
        survey.after_backward()
    allocations.pause -= 1
    if allocations.pause < 0:
        allocations.sample(timer.device)
    if end > keepers.next_look and not survey.tracer:
        keepers.look(end, timer.device)


def _optimizer_id(optimizer: Any) -> int:
    return id(optimizer) >> 4 & 0x7FFFFFFF


# These two guard themselves, since `callback` would double their cost.
def _before_update(optimizer: Any, _args: Any = None, _kwargs: Any = None) -> None:
    if is_tracing() or not channel.enabled:
        return
    try:
        if backward_pass_id() >= 0:
            _updated_in_pass[_optimizer_id(optimizer)] = None
            return
        if capture.running:
            capture.holds(events.OPTIMIZER)
            return
        if timer.active:
            timer.boundary()
        _step_started[id(optimizer)] = monotonic_ns()
    except Exception as error:
        give_up(error)


def _after_update(optimizer: Any, _args: Any = None, _kwargs: Any = None) -> None:
    if is_tracing() or not channel.enabled or capture.running or backward_pass_id() >= 0:
        return
    try:
        end = monotonic_ns()
        start = _step_started.pop(id(optimizer), end)
        channel.span(events.OPTIMIZER, start, end, _optimizer_id(optimizer))
        if timer.active:
            timer.boundary()
        if window.wanted:
            window.after_update()
        if survey.wanted:
            survey.after_update(optimizer)
        if models.surveying:
            models.count_from_optimizer(optimizer)
    except Exception as error:
        give_up(error)


def _before_scaled_update(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[int, int]:
    if timer.active:
        timer.boundary()
    return _optimizer_id(args[1] if len(args) > 1 else kwargs.get("optimizer")), monotonic_ns()


def _after_scaled_update(token: tuple[int, int], _result: Any, _failed: bool) -> None:
    channel.span(events.OPTIMIZER, token[1], monotonic_ns(), token[0])
    if timer.active:
        timer.boundary()


def _before_save(*_: Any) -> int:
    timer.before_rare_work()
    return monotonic_ns()


def _after_save(start: int, _result: Any, _failed: bool) -> None:
    channel.span(events.SAVE, start, monotonic_ns())
    if timer.active:
        timer.boundary()


def _note_anomaly_mode(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if (args[1] if len(args) > 1 else kwargs.get("mode", True)) and not _is_anomaly_enabled():
        channel.note_once("anomaly_mode", **calling_place())
