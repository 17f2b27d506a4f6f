"""Follows the calls of one fetch, for a short while."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from .loader_settings.state_names import is_users_file
from .reopened_files import ReopenedFiles
from .transforms import Transforms

_MOST_EVENTS = 20_000


class FetchTracer:
    def __init__(self) -> None:
        self._transforms, self._files = Transforms(), ReopenedFiles()
        self._events_left = _MOST_EVENTS

    def start(self) -> None:
        sys.settrace(self._trace)

    def _stop(self) -> None:
        self._events_left = 0
        if sys.gettrace() == self._trace:
            sys.settrace(None)

    def finish(self) -> None:
        self._stop()
        self._transforms.report()
        self._files.report()

    def _trace(self, frame: FrameType, event: str, _: Any) -> Any:
        # A generator's frame keeps its tracer, and may be resumed under someone else's.
        self._events_left -= 1
        try:
            if self._events_left > 0:
                return self._trace if self._follow(frame, event) else None
        except Exception:
            pass  # It costs the stages' names, and must not reach the data set.
        self._stop()
        return None

    def _follow(self, frame: FrameType, event: str) -> bool:
        looks = self._files.looks_left > 0 and self._transforms.current is None
        if event == "call":
            is_wanted = self._transforms.enter(frame)
            frame.f_trace_lines = looks and is_users_file(frame.f_code.co_filename)
            if looks:
                self._files.look()
            return is_wanted or frame.f_trace_lines
        if event == "return":
            self._transforms.leave(frame)
            frame.f_trace_lines = True
        elif event == "line" and looks:
            self._files.look(frame)
        return True
