"""Learns how far the device runs behind the host, from timing events on a sample of steps.

Events are queued at phase boundaries in short bursts and polled later. Nothing here waits for the
device, creates a context on it, or touches an event while a graph is being captured.
"""

from __future__ import annotations

from _thread import get_ident
from collections import deque
from os import register_at_fork
from time import monotonic_ns
from typing import Any

from ..core.channel import channel
from ..core.events import ARRIVAL, DEVICE_MARK
from .wrapping import callback, observe, torch

_BURST_BOUNDARIES = 32  # About five steps.
_MOST_PENDING = 512
_LONG_GAP_NS = 1_000_000
_MODULE_HOOK_NS = 2_500

# A pause lasts until the burst's cost is small both per step and as a share of the time.
# The first bursts come more often, so that short runs are covered.
_COST_PER_REST_NS = 2_000
_EARLY_COST_PER_REST_NS = 150_000
_EARLY_BURSTS = 24
_PAUSE_PER_COST = 80
# Very short steps would otherwise get tens of bursts a second, and learn no more from them.
_ROUTINE_PAUSE_PER_COST = 800
_RESTS_PER_LOOK_AT_CLOCK = 31


def _uuid_of(index: int) -> object:
    """NVML numbers the GPUs differently. Older versions of PyTorch do not give this."""
    try:
        return torch.cuda.get_device_properties(index).uuid
    except Exception:
        return None


class _Mark:
    __slots__ = ("burst", "event", "flags", "queued", "unfinished")

    def __init__(self, event: Any, burst: int, queued: int, flags: int) -> None:
        self.event, self.burst, self.queued, self.unfinished = event, burst, queued, queued
        self.flags = flags


class DeviceTimer:
    def __init__(self) -> None:
        # Callers check these first, since even an empty call counts on a short step.
        self.active = False
        self.resting = False
        self.rests_left = 0  # While `resting`, they take one off for each batch and backward pass.
        self.suspended = 0
        self._device: int | None = None
        self._device_name = ""
        self._thread = 0
        self._burst = 0
        self._boundaries_left = 0  # Of the current burst.
        self._pause_until = 0
        self._routine_pause_until = 0
        self._cost_ns = 0
        self._pending: deque[_Mark] = deque()
        self._first: _Mark | None = None  # Of the burst being read.
        self._forward = _ForwardMarks(self)

    def choose_device(self, devices: set[Any]) -> None:
        """Times only a device that already holds the job's tensors, and so has a context."""
        index = min((d.index for d in devices if d.type == "cuda"), default=None)
        others = sorted({d.type for d in devices} - {"cpu", "cuda", "meta"})
        cuda = torch.cuda
        if index is None and cuda.is_initialized():
            index = next((i for i in range(cuda.device_count()) if cuda.memory_allocated(i)), None)
        name = f"cuda:{index}" if index is not None else others[0] if others else ""
        if name and not self._device_name:
            self._device, self._device_name, self._thread = index, name, get_ident()
            self.resting = index is not None
            channel.note("device", name=name, uuid=None if index is None else _uuid_of(index))

    def forget_device(self) -> None:
        """A forked child must not use its parent's CUDA state, not even to destroy an event."""
        self.active = self.resting = False
        self._boundaries_left = 0
        self._forward.remove()

    def avoid_module_hooks(self) -> None:
        """torch.compile warns of global module hooks, and would trace them."""
        self._forward.allowed = False
        self._forward.remove()

    def boundary(self) -> None:
        if get_ident() != self._thread:
            return
        if self._boundaries_left:
            self._forward.reset()
            self._mark()
            self._boundaries_left -= 1
            if not self._boundaries_left:
                self._end_burst()
        elif self._may_use_events():
            self._poll()
            self.active = bool(self._pending)
            self.resting = not self.active

    def end_rest(self) -> None:
        """Call when no rests are left."""
        if monotonic_ns() < self._routine_pause_until:
            self.rests_left = _RESTS_PER_LOOK_AT_CLOCK
        else:
            self.before_rare_work(_BURST_BOUNDARIES)

    def before_rare_work(self, boundaries: int = 4) -> None:
        """Saves and epoch boundaries are long and rare, so sampling alone would miss them."""
        if not (self.active or self.resting) or get_ident() != self._thread:
            return
        if self._boundaries_left:
            self._boundaries_left = max(self._boundaries_left, boundaries)
            self._mark()
        elif monotonic_ns() >= self._pause_until:
            self._begin_burst(boundaries)

    def mark_if_timing(self) -> None:
        if self._boundaries_left and get_ident() == self._thread:
            self._mark()

    def mark_arrival(self) -> None:
        """Called on the autograd engine's thread, while the training thread waits for it."""
        if self._boundaries_left:
            self._mark(ARRIVAL)

    def charge(self, cost_ns: int) -> None:
        self._cost_ns += cost_ns

    def _begin_burst(self, boundaries: int) -> None:
        self.active, self.resting = True, False
        self._burst += 1
        self._boundaries_left = boundaries
        self._forward.add()
        self._mark()

    def _end_burst(self) -> None:
        self._forward.remove()
        early = self._burst <= _EARLY_BURSTS
        allowance = _EARLY_COST_PER_REST_NS if early else _COST_PER_REST_NS
        # The last term keeps bursts from falling in step with work done every N steps.
        self.rests_left = max(self.rests_left, 0) + self._cost_ns // allowance + self._burst * 3 % 7
        self._pause_until = monotonic_ns() + self._cost_ns * _PAUSE_PER_COST
        if not early:
            self._routine_pause_until = monotonic_ns() + self._cost_ns * _ROUTINE_PAUSE_PER_COST
        self._cost_ns = 0

    def _may_use_events(self) -> bool:
        return not self.suspended and not torch.cuda.is_current_stream_capturing()

    def _mark(self, flags: int = 0) -> None:
        start = monotonic_ns()
        if len(self._pending) >= _MOST_PENDING or not self._may_use_events():
            self._burst += 1  # What follows is not continuous with what came before.
            return
        stream = torch.cuda.current_stream(self._device)
        event = torch.cuda.Event(enable_timing=True)
        self._pending.append(_Mark(event, self._burst, monotonic_ns(), flags))
        event.record(stream)
        self._poll()
        self._cost_ns += monotonic_ns() - start

    def _poll(self) -> None:
        while self._pending:
            mark, asked = self._pending[0], monotonic_ns()
            if not mark.event.query():
                mark.unfinished = asked
                return
            self._pending.popleft()
            if self._first is None or self._first.burst != mark.burst:
                self._first = mark
            offset = int(self._first.event.elapsed_time(mark.event) * 1e6)
            channel.span(
                DEVICE_MARK, mark.queued, mark.unfinished, mark.burst, mark.flags, 0, offset
            )


class _ForwardMarks:
    """During a burst, marks the outermost module calls and both ends of long gaps inside them."""

    def __init__(self, timer: DeviceTimer) -> None:
        self.allowed = True
        self._timer = timer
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
            self._timer.mark_if_timing()
        self._timer.charge(_MODULE_HOOK_NS)
        self._last_point, self._last_time = point, monotonic_ns()


timer = DeviceTimer()


def _before_capture(*_: Any) -> bool:
    timer.suspended += 1
    return True


def _after_capture_began(_token: bool, _result: Any, failed: bool) -> None:
    timer.suspended -= failed


def _after_capture_ended(*_: Any) -> None:
    timer.suspended = max(timer.suspended - 1, 0)


def install() -> None:
    register_at_fork(after_in_child=timer.forget_device)
    # A capture on any thread or stream forbids event queries on all of them.
    observe(torch.cuda.CUDAGraph, "capture_begin", _before_capture, _after_capture_began)
    observe(torch.cuda.CUDAGraph, "capture_end", lambda *_: True, _after_capture_ended)
