"""Finds out, without waiting, for how long JAX worked on a step after the call had returned."""

from __future__ import annotations

from time import process_time_ns, thread_time_ns
from typing import Any

from ..core.graph_step import loaded

# It is kept for one step longer than the job would keep it.
_LARGEST_OUTPUT_KEPT = 65_536
_MOST_OUTPUTS_SEARCHED = 64

_array_class = loaded("jax._src.array:ArrayImpl") or ()


def _small_output(outputs: Any) -> Any:
    """Shallowest first, which finds the loss. None of the user's code runs."""
    values = [outputs]
    for value in values:
        if type(value) is _array_class:
            if value.size <= _LARGEST_OUTPUT_KEPT and not value.is_deleted():
                return value
        elif len(values) < _MOST_OUTPUTS_SEARCHED:
            if issubclass(type(value), tuple):
                values += tuple.__getitem__(value, slice(None, -_MOST_OUTPUTS_SEARCHED, -1))
            elif type(value) is list:
                values += value[:_MOST_OUTPUTS_SEARCHED]
            elif issubclass(type(value), dict):
                values += dict.values(value)
    return None


class Progress:
    def __init__(self) -> None:
        self._output: Any = None
        self._was_done = True
        self._time = 0
        self._others_cpu = 0

    def forget(self) -> None:
        self._output = None

    def since_last_step(self, outputs: Any, now: int) -> tuple[int, int]:
        """The time for which the last step surely ran on, and the CPU time that it can have had."""
        others_cpu = process_time_ns() - thread_time_ns()
        last = self._output
        still_runs = last is not None and not last.is_deleted() and not last.is_ready()
        known = now - self._time if still_runs else 0
        at_most = 0 if self._was_done else max(others_cpu - self._others_cpu, 1)
        self._output = _small_output(outputs)
        self._was_done = self._output is not None and self._output.is_ready()
        self._time, self._others_cpu = now, others_cpu
        return known, at_most
