"""Ends the job's `record_function` scopes before a profiler of Stoker's stops.

A scope holds a pointer into the profiler that it began under. If it ends under a later one, be that
Stoker's or the job's, PyTorch writes through that pointer into freed memory.
"""

from __future__ import annotations

import functools
import weakref
from _thread import get_ident
from typing import Any

from .wrapping import torch


class OpenScopes:
    def __init__(self) -> None:
        self._class = torch.autograd.profiler.record_function
        self._entered: weakref.WeakKeyDictionary[Any, None] = weakref.WeakKeyDictionary()
        self._original = original = self._class.__enter__
        thread, entered = get_ident(), self._entered

        @functools.wraps(original)
        def enter(scope: Any) -> Any:
            if get_ident() == thread:
                entered[scope] = None
            return original(scope)

        self._class.__enter__ = enter

    def end(self) -> None:
        """Ending a scope a second time does nothing."""
        self._class.__enter__ = self._original
        for scope in reversed(list(self._entered)):
            if scope.record is not None:
                torch.ops.profiler._record_function_exit(scope.record)
