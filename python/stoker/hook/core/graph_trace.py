"""`--trace-steps` for the profiler that TensorFlow and JAX share."""

from __future__ import annotations

import os
from typing import Any

from .trace_window import TraceWindow
from .wrapping import observe


class XPlaneWindow(TraceWindow):
    """A subclass opens a session, exports its trace, and labels steps."""

    def __init__(self) -> None:
        super().__init__()
        self._session: Any = None
        self._label: Any = None

    def _open_session(self) -> Any:
        raise NotImplementedError

    def _export(self, session: Any) -> None:
        raise NotImplementedError

    def _label_step(self, number: int) -> Any:
        raise NotImplementedError

    def give_way_to(self, owner: Any, name: str) -> None:
        if self.wanted:
            observe(owner, name, lambda *_: self.give_way("the job uses the profiler itself"))
            os.register_at_fork(before=self.close_early)

    def _start(self) -> None:
        self._session = self._open_session()

    def _next_step(self) -> None:
        self._end_label()
        self._label = self._label_step(self._steps)
        self._label.__enter__()

    def _end_label(self) -> None:
        label, self._label = self._label, None
        if label is not None:
            label.__exit__(None, None, None)

    def _stop(self, folder: str | None) -> None:
        self._end_label()
        session, self._session = self._session, None
        if folder:
            self._export(session)
        else:
            session.stop()
