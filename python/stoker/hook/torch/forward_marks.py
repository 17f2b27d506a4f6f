"""Timing events inside the forward pass, which show where in it the device falls idle."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable
from time import monotonic_ns
from typing import Any

from .wrapping import callback, torch

_LONG_GAP_NS = 1_000_000
_MODULE_HOOK_NS = 2_500


class ForwardMarks:
    """During a burst, marks the outermost module calls and both ends of long gaps inside them."""

    def __init__(self, mark: Callable[[], None], charge: Callable[[int], None]) -> None:
        self.allowed = True
        self._mark, self._charge = mark, charge
        self._handles: list[Any] = []
        self._thread = 0
        self._depth = 0
        self._last_point = 0
        self._last_time = 0
        self._before_long_gap: set[int] = set()

    def add(self) -> None:
        if self.allowed and not self._handles:
            hooks = torch.nn.modules.module
            self._thread = get_ident()
            self.reset()
            self._handles = [
                hooks.register_module_forward_pre_hook(callback(self._enter)),
                hooks.register_module_forward_hook(callback(self._leave)),
            ]

    def remove(self) -> None:
        while self._handles:
            self._handles.pop().remove()

    def reset(self) -> None:
        self._depth = 0

    def _enter(self, module: Any, *_: Any) -> None:
        if get_ident() == self._thread:
            self._reach(id(module))
            self._depth += 1

    def _leave(self, module: Any, *_: Any) -> None:
        if get_ident() == self._thread:
            self._depth = max(self._depth - 1, 0)
            self._reach(-id(module))

    def _reach(self, point: int) -> None:
        after_long_gap = self._depth > 0 and monotonic_ns() - self._last_time > _LONG_GAP_NS
        if after_long_gap and len(self._before_long_gap) < 64:
            self._before_long_gap.add(self._last_point)
        if not self._depth or after_long_gap or point in self._before_long_gap:
            self._mark()
        self._charge(_MODULE_HOOK_NS)
        self._last_point, self._last_time = point, monotonic_ns()
