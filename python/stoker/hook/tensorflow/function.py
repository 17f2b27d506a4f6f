"""tf.function: the calls that train, and each retracing with its reason."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from itertools import islice
from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.graph_step import loaded, note_compilation, note_step, subject_of
from ..core.wrapping import observe
from .data import GraphInput
from .graph import GRADIENT, READ, TRACE, UPDATE, built, is_eager
from .step import variables
from .trace import window

_PACKAGE = "tensorflow.python.eager.polymorphic_function"
_MOST_ARGUMENTS = 200

_Argument = tuple[str, str, str]  # Its name, "shape" or "value", and that as text.


class _Record:
    def __init__(self, name: str) -> None:
        self.name = name
        self.does: set[int] = set()
        self.arguments: list[_Argument] = []


_Call = tuple[_Record, list[int], "GraphInput | None", int]

# Kept apart from the functions, which can be pickled.
_records: weakref.WeakKeyDictionary[Any, _Record] = weakref.WeakKeyDictionary()
# Of the latest trace. The outermost one ends last.
_traced_arguments: list[_Argument] = []


def install() -> None:
    tracing = loaded(f"{_PACKAGE}.tracing_compilation")
    observe(tracing, "_create_concrete_function", lambda args, _: args[:1], _after_trace)
    function = loaded(f"{_PACKAGE}.polymorphic_function:Function")
    observe(function, "__call__", _before_call, _after_call)


def _describe(name: str, kind: Any) -> Iterator[_Argument]:
    """Only built-in values are printed, so that none of the user's code runs."""
    parts = getattr(kind, "mapping", None) or getattr(kind, "components_tuple", kind)
    parts = parts.values() if isinstance(parts, dict) else getattr(parts, "components", None)
    if type(kind).__name__ == "Literal":
        if type(kind.value) in (int, float, bool, str):
            yield name, "value", repr(kind.value)
    elif type(kind).__name__ == "TensorSpec":
        yield name, "shape", str(kind.shape)
    elif type(kind).__name__ == "Weakref":
        yield name, "value", f"the object at {id(getattr(kind, '_ref', object)()):#x}"
    elif parts is not None:
        for part in parts:
            yield from _describe(name, part)


def _after_trace(token: tuple[Any, ...], _result: Any, _failed: bool) -> None:
    built[TRACE] += 1
    _traced_arguments.clear()
    for name, parameter in getattr(token and token[0], "parameters", {}).items():
        kind = getattr(parameter, "type_constraint", None)
        _traced_arguments.extend(islice(_describe(name, kind), _MOST_ARGUMENTS))


def _before_call(args: tuple[Any, ...], _: Any) -> _Call | None:
    function = args[0]
    if getattr(function, "_run_functions_eagerly", False):
        return None
    record = _records.get(function)
    if record is None:
        record = _records[function] = _Record(str(getattr(function, "_name", "function")))
    if not is_eager():
        return record, built[:], None, 0
    if window.wanted and GRADIENT in record.does:
        window.before_gradient()
    reading = GraphInput(args[1:]) if READ in record.does else None
    return record, built[:], reading, monotonic_ns()


def _after_call(token: _Call, _result: Any, failed: bool) -> None:
    end = monotonic_ns()
    record, before, reading, start = token
    traced = built[TRACE] != before[TRACE]
    if traced:
        record.does.update(what for what in (GRADIENT, UPDATE, READ) if built[what] != before[what])
    if not start:
        # It was built into another function, which now does all that this one does.
        for what in record.does:
            built[what] += 1
        return
    trains = not failed and (GRADIENT in record.does or UPDATE in record.does)
    if traced:
        _report_trace(record, start, end, trains)
        start = end
    elif reading:
        start = reading.finish(start, end, failed, trains)
    if trains:
        kind: events.Kind = events.OPTIMIZER if UPDATE in record.does else events.BACKWARD
        channel.span(kind, start, end, subject_of(record.name), amount=1)
        if window.wanted and kind == events.OPTIMIZER:
            window.after_update()


def _report_trace(record: _Record, start: int, end: int, trains: bool) -> None:
    """The whole call counts, since a new graph is optimised when it first runs."""
    channel.span(events.COMPILE, start, end, subject_of(record.name))
    window.unsettle()
    change = reason = None
    for (name, kind, new), (_, _, old) in zip(_traced_arguments, record.arguments, strict=False):
        if new != old:
            change, reason = kind, f"the {kind} of {name} went from {old} to {new}"
            break
    if change is None and len(record.arguments) not in (0, len(_traced_arguments)):
        change, reason = "shape", "the length of a list or dict among its arguments"
    record.arguments = _traced_arguments[:]
    note_compilation(record.name, change, reason)
    if trains:
        note_step("tensorflow", "compiled")
        if variables.unreported:
            variables.report()
