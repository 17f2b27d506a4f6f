"""Says when loading is to be looked at closely: at first, and then about once a minute."""

from __future__ import annotations

from time import monotonic_ns
from typing import Any

_FIRST_PASSES = 4
_PAUSE_NS = 60_000_000_000
_MOST_DATA_SETS = 64


class Turns:
    def __init__(self) -> None:
        self.is_due = True  # For the pass that is starting. A forked worker inherits it.
        self.worker_set_up: Any = None
        self._passes: dict[int, tuple[int, int]] = {}

    def before_pass(self, loader: Any) -> None:
        key = id(type(vars(loader).get("dataset")))
        passes, last = self._passes.get(key, (0, 0))
        now = monotonic_ns()
        self.worker_set_up = vars(loader).get("worker_init_fn")
        self.is_due = passes < _FIRST_PASSES or now - last > _PAUSE_NS
        if self.is_due and len(self._passes) < _MOST_DATA_SETS:
            self._passes[key] = passes + 1, now


turns = Turns()
