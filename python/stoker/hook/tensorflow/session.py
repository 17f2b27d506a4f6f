"""tf.compat.v1: the calls to Session.run that train, and how many others there are."""

from __future__ import annotations

from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.graph_step import loaded, note_compilation, note_step, subject_of
from ..core.wrapping import observe
from .data import GraphInput, note_hidden_input
from .step import variables
from .trace import window

_UPDATES = ("Apply", "ResourceApply", "SparseApply", "ResourceSparseApply", "AssignSub")
_MOST_FETCHES_KNOWN = 10_000
_MOST_OPERATIONS_SEARCHED = 200
_BRIEF_RUN_NS = 1_000_000


class _Runs:
    brief = 0  # Since the last step.
    graph_size = 0


_Run = tuple[str, "GraphInput | None", bool, int]

_updates: dict[str, bool] = {}
_reads_input: dict[str, bool] = {}


def install() -> None:
    # Here the fetches are flat lists of the graph's own operations and tensors.
    session = loaded("tensorflow.python.client.session:BaseSession")
    observe(session, "_do_run", _before_run, _after_run)


def _is_update(fetch: Any) -> bool:
    """An optimizer returns an operation that merely depends on those that change the weights."""
    if fetch.name not in _updates:
        operations = [getattr(fetch, "op", fetch)]
        for operation in operations:
            if len(operations) < _MOST_OPERATIONS_SEARCHED:
                operations += operation.control_inputs
        if len(_updates) == _MOST_FETCHES_KNOWN:
            _updates.clear()
        _updates[fetch.name] = any(each.type.startswith(_UPDATES) for each in operations)
    return _updates[fetch.name]


def _meet(update: Any) -> None:
    note_step("tensorflow", "session")
    if variables.unreported:
        variables.report()
    kinds = {operation.type for operation in update.graph.get_operations()}
    _reads_input[update.name] = any(kind.startswith("IteratorGetNext") for kind in kinds)
    if any(kind.startswith("QueueDequeue") for kind in kinds):
        note_hidden_input("the graph takes its input from a queue")


def _before_run(args: tuple[Any, ...], _: Any) -> _Run | None:
    if len(args) < 5:
        return None
    size = args[0].graph.version
    grew, _Runs.graph_size = size > _Runs.graph_size, max(size, _Runs.graph_size)
    update = next(filter(_is_update, (*args[2], *args[3])), None)
    if update is None:
        return "", None, grew, monotonic_ns()
    reading = GraphInput() if _reads_input.get(update.name) else None
    if update.name not in _reads_input:
        _meet(update)
    if window.wanted:
        window.step()
    return update.name, reading, grew, monotonic_ns()


def _after_run(token: _Run, _result: Any, failed: bool) -> None:
    end = monotonic_ns()
    update, reading, grew, start = token
    if grew:
        channel.span(events.COMPILE, start, end, subject_of("Session.run"))
        note_compilation("Session.run", "graph", "operations were added to the graph")
        start, reading = end, None
    if not update:
        if not grew and end - start < _BRIEF_RUN_NS:
            _Runs.brief += 1
        return
    if reading:
        start = reading.finish(start, end, failed, trains=not failed)
    if not failed:
        channel.span(events.OPTIMIZER, start, end, subject_of(update), amount=1 + _Runs.brief)
        _Runs.brief = 0
