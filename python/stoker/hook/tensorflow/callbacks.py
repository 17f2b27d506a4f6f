"""The Python that graphs call back: generators, tf.py_function and tf.numpy_function."""

from __future__ import annotations

import atexit
from time import monotonic_ns, sleep, thread_time_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.graph_step import loaded
from ..core.wrapping import observe

# A pipeline may call Python for every element, so calls are reported in sums.
_REPORT_EVERY_NS = 2_000_000
_IN_PIPELINE, _IN_MODEL = 0, 1
_AT_REST_NS = 200_000_000
_MOST_WAIT_AT_EXIT_NS = 3_000_000_000


class _Calls:
    def __init__(self) -> None:
        self.count = 0
        self.length = 0
        self.cpu = 0
        self.reported = 0


_calls = (_Calls(), _Calls())
_stages_being_traced: list[None] = []
_in_model: set[str] = set()


def install() -> None:
    stage = loaded("tensorflow.python.data.ops.structured_function:StructuredFunctionWrapper")
    if not observe(stage, "__init__", _before_stage, lambda *_: _stages_being_traced.pop()):
        return
    registry = loaded("tensorflow.python.ops.script_ops:FuncRegistry")
    observe(registry, "insert", lambda *_: not _stages_being_traced or None, _after_insert)
    observe(registry, "__call__", _before_call, _after_call)
    atexit.register(_let_pipelines_fill)


def _let_pipelines_fill() -> None:
    """An iterator that is freed as Python shuts down waits for ever for its calls to Python.

    They stop once its prefetch buffer is full.
    """
    deadline = monotonic_ns() + _MOST_WAIT_AT_EXIT_NS
    while monotonic_ns() < min(_calls[_IN_PIPELINE].reported + _AT_REST_NS, deadline):
        sleep(0.02)


def _before_stage(*_: Any) -> bool:
    _stages_being_traced.append(None)
    return True


def _after_insert(_: bool, token: str, _failed: bool) -> None:
    _in_model.add(token)


def _before_call(args: tuple[Any, ...], _: Any) -> tuple[int, int, int]:
    return _IN_MODEL if args[1] in _in_model else _IN_PIPELINE, thread_time_ns(), monotonic_ns()


def _after_call(token: tuple[int, int, int], _result: Any, _failed: bool) -> None:
    caller, cpu_start, start = token
    end = monotonic_ns()
    calls = _calls[caller]
    calls.count += 1
    calls.length += end - start
    calls.cpu += thread_time_ns() - cpu_start
    if end - calls.reported >= _REPORT_EVERY_NS:
        channel.span(events.FETCH, start, end, caller, 0, calls.cpu, calls.length, calls.count)
        calls.count, calls.length, calls.cpu, calls.reported = 0, 0, 0, end
