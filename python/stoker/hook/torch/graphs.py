"""CUDA graphs. A capture runs the step's Python and no kernel, and a replay does the reverse."""

from __future__ import annotations

import weakref
from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from .device import timer
from .trace import window
from .wrapping import backward_pass_id, observe, torch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..core.events import Kind


class Capture:
    """Remembers which graphs hold an update, or else a backward pass."""

    def __init__(self) -> None:
        self.running = False
        self.is_unreplayed = False
        self.kinds: weakref.WeakKeyDictionary[Any, Kind] = weakref.WeakKeyDictionary()
        self._kind: Kind | None = None

    def holds(self, kind: Kind) -> None:
        if self._kind != events.OPTIMIZER:
            self._kind = kind

    def begin(self, *_: Any) -> bool:
        # A capture on any thread or stream forbids event queries on all of them.
        timer.suspended += not self.running
        was_running, self.running, self._kind = self.running, True, None
        return was_running

    def after_beginning(self, was_running: bool, _result: Any, failed: bool) -> None:
        if failed and not was_running:
            self._stop()

    def after_end(self, graph: Any, _result: Any, _failed: bool) -> None:
        self._stop()
        self.kinds.pop(graph, None)
        if self._kind:
            self.kinds[graph], self.is_unreplayed = self._kind, True

    def _stop(self) -> None:
        timer.suspended -= self.running
        self.running = False


capture = Capture()


def _before_replay(args: tuple[Any, ...], _: Any) -> tuple[Kind, int, int] | None:
    kind = capture.kinds.get(args[0])
    # `make_graphed_callables` replays inside a backward pass, which is timed already.
    if kind is None or backward_pass_id() >= 0:
        return None
    if window.wanted:
        window.before_gradient()
    # Warm-up runs on a side stream.
    if timer.active or (capture.is_unreplayed and timer.has_device):
        capture.is_unreplayed = False
        timer.follow_caller()
        timer.boundary()
    return kind, id(args[0]) >> 4 & 0x7FFFFFFF, monotonic_ns()


def _after_replay(token: tuple[Kind, int, int], _result: Any, _failed: bool) -> None:
    kind, subject, start = token
    channel.span(kind, start, monotonic_ns(), subject, amount=1)
    timer.after_work()
    if window.wanted and kind == events.OPTIMIZER:
        window.after_update()


def install() -> None:
    graph = torch.cuda.CUDAGraph
    observe(graph, "capture_begin", capture.begin, capture.after_beginning)
    # Newer versions let a caller end a capture in two halves.
    for name in ("capture_end", "capture_end_post"):
        observe(graph, name, lambda args, _: args[0], capture.after_end)
    observe(graph, "replay", _before_replay, _after_replay)
