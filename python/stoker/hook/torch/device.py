"""Learns how far the device runs behind the host, from timing events on a sample of steps.

Events are queued at phase boundaries in short bursts and polled later. Nothing here waits for the
device, creates a context on it, or touches an event while a graph is being captured.
"""

from __future__ import annotations

from _thread import get_ident
from collections import deque
from collections.abc import Callable
from os import register_at_fork
from time import monotonic_ns
from typing import Any

from ..core.channel import channel
from ..core.ending import on_removal
from ..core.events import DEVICE_MARK, WAITS_FOR_RANKS
from .forward_marks import ForwardMarks
from .wrapping import backward_pass_id, torch

_BURST_BOUNDARIES = 32  # About five steps.
_MOST_PENDING = 4096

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


def _reserved_bytes(index: int) -> int | None:
    """In a container this tells the job from others in NVML's list."""
    try:
        return int(torch.cuda.memory_reserved(index)) or None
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
        self.stream: Any = None  # The one that the model runs on.
        self.switch_waits: Callable[[bool], object] = bool  # Told as each burst begins and ends.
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
        self._waiting = False  # For other ranks, since the last mark.
        self._forward = ForwardMarks(self.mark_if_timing, self.charge)

    @property
    def has_device(self) -> bool:
        return self._device is not None

    @property
    def device(self) -> int | None:
        return self._device

    @property
    def is_on_device(self) -> bool:
        """Even one that cannot be timed."""
        return bool(self._device_name)

    @property
    def compiler_is_in_use(self) -> bool:
        return not self._forward.allowed

    def choose_device(self, devices: set[Any]) -> None:
        """Times only a device that already holds the job's tensors, and so has a context."""
        index = min((d.index for d in devices if d.type == "cuda"), default=None)
        others = sorted({d.type for d in devices} - {"cpu", "cuda", "meta"})
        cuda = torch.cuda
        if index is None and cuda.is_initialized():
            index = next((i for i in range(cuda.device_count()) if cuda.memory_allocated(i)), None)
        name = f"cuda:{index}" if index is not None else others[0] if others else ""
        if name and not self._device_name:
            self._device, self._device_name = index, name
            self.resting = index is not None
            channel.note("device", name=name, uuid=None if index is None else _uuid_of(index))
        if self._device is not None:
            self.follow_caller()
            channel.note("device_memory", reserved=_reserved_bytes(self._device))

    def follow_caller(self) -> None:
        """Call where the model runs. A loader's thread and its stream for copies are not that."""
        self._thread = get_ident()
        stream = torch.cuda.current_stream(self._device)
        if stream != self.stream:
            self.stream = stream
            self._pending.clear()
            self._burst += 1

    def is_on_models_stream(self, stream: Any = None) -> bool:
        return bool((stream or torch.cuda.current_stream(self._device)) == self.stream)

    def forget_device(self) -> None:
        """A forked child must not use its parent's CUDA state, not even to destroy an event."""
        self.active = self.resting = False
        self._boundaries_left = 0
        self._device = None
        self._forward.remove()
        self.switch_waits(False)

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

    def after_work(self) -> None:
        """Call after a backward pass or a replay."""
        if self.active:
            self.boundary()
        elif self.resting:
            self.rests_left -= 1
            if self.rests_left <= 0:
                self.end_rest()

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

    def begin_wait(self) -> bool:
        """The stream waits for other ranks from here to the next mark. False if nothing began.

        The autograd engine's thread may call this too, since the training thread waits for it.
        """
        is_ours = get_ident() == self._thread or backward_pass_id() >= 0
        if self._waiting or not (self._boundaries_left and is_ours):
            return False
        self._mark(WAITS_FOR_RANKS)
        return True

    def end_wait(self) -> None:
        self._mark()

    def charge(self, cost_ns: int) -> None:
        self._cost_ns += cost_ns

    def _begin_burst(self, boundaries: int) -> None:
        self.active, self.resting = True, False
        self._burst += 1
        self._boundaries_left = boundaries
        self._forward.add()
        self.switch_waits(True)
        self._mark()

    def _end_burst(self) -> None:
        self._forward.remove()
        self.switch_waits(False)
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
        self._waiting = bool(flags)
        if len(self._pending) >= _MOST_PENDING or not self._may_use_events():
            self._burst += 1  # What follows is not continuous with what came before.
            return
        event = torch.cuda.Event(enable_timing=True)
        self._pending.append(_Mark(event, self._burst, monotonic_ns(), flags))
        event.record(self.stream)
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


timer = DeviceTimer()


def install() -> None:
    register_at_fork(after_in_child=timer.forget_device)
    on_removal(timer.avoid_module_hooks)
