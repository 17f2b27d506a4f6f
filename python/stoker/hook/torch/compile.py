"""torch.compile: times each compilation, and keeps the compiler away from the hook's own code."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from time import monotonic_ns
from types import CodeType, FunctionType
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.places import HOOK_PACKAGE, calling_place
from .device import timer
from .model import models
from .survey import survey
from .trace import window
from .waits import WRAPPER_CODES
from .wrapping import observe

_MOST_NOTES_PER_FUNCTION = 16
_CALLERS_OF_THE_JOB = ("wrapper", "exec_module")

_compilations: Counter[int] = Counter()


def install(dynamo: Any) -> None:
    _exempt_hook_from_compilation(dynamo.eval_frame)
    observe(dynamo.convert_frame, "_compile", _before_compile, _after_compile)
    observe(dynamo, "optimize", lambda *_: timer.avoid_module_hooks())
    compiled_module = dynamo.eval_frame.OptimizedModule
    if "__call__" in vars(compiled_module):
        observe(compiled_module, "__call__", _mark_forward, _mark_forward)


def _exempt_hook_from_compilation(frames: Any) -> None:
    """Otherwise a hook function that runs after a graph break is compiled, with all it calls."""
    for code in _hook_code():
        if code.co_name in _CALLERS_OF_THE_JOB or not hasattr(frames, "FrameExecStrategy"):
            frames.skip_code(code)
        else:
            skip = frames.FrameAction.SKIP
            frames.set_code_exec_strategy(code, frames.FrameExecStrategy(skip, skip))


def _hook_code() -> Iterator[CodeType]:
    pending: list[Any] = list(WRAPPER_CODES.values())
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{HOOK_PACKAGE}."):
            own = [v for v in vars(module).values() if getattr(v, "__module__", None) == name]
            pending += own
            pending += [v for cls in own if isinstance(cls, type) for v in vars(cls).values()]
    while pending:
        value = pending.pop()
        if isinstance(value, FunctionType):
            pending.append(value.__code__)
        elif isinstance(value, CodeType):
            pending += value.co_consts
            yield value


def _mark_forward(*_: Any) -> bool:
    timer.mark_if_timing()
    return True


def _before_compile(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, int]:
    models.watches_weights = True
    window.unsettle()
    survey.unsettle()
    timer.avoid_module_hooks()
    timer.before_rare_work()
    timer.suspended += 1
    return args[0] if args else kwargs.get("code"), monotonic_ns()


def _after_compile(token: tuple[Any, int], _result: Any, _failed: bool) -> None:
    code, start = token
    timer.suspended -= 1
    subject = id(code) >> 4 & 0x7FFFFFFF
    channel.span(events.COMPILE, start, monotonic_ns(), subject)
    timer.mark_if_timing()
    _compilations[subject] += 1
    if 1 < _compilations[subject] <= _MOST_NOTES_PER_FUNCTION:
        dynamo: Any = sys.modules["torch._dynamo"]
        failures = getattr(dynamo.utils, "guard_failures", {}).get(code)
        limit = getattr(dynamo.config, "recompile_limit", None) or dynamo.config.cache_size_limit
        channel.note(
            "recompiled",
            id=subject,
            name=code.co_name,
            reason=failures[-1] if failures else None,
            at_limit=_compilations[subject] > limit,
            **calling_place(),
        )
