"""Decides when `--trace-steps` starts and stops a framework's profiler."""

from __future__ import annotations

import atexit
import os
import warnings
from _thread import get_ident
from collections.abc import Callable
from time import monotonic_ns

from .channel import channel
from .events import TRACING
from .guard import guarded
from .options import options

_SETTLED_STEPS = 10
_SETTLED_LONG_STEPS = 3
_SETTLED_NS = 10_000_000_000
_MOST_ATTEMPTS = 3
_OTHER_PROFILERS = ("NSYS_PROFILING_SESSION_ID", "CUDA_INJECTION64_PATH", "ROCP_TOOL_LIBRARIES")


def trace_stem() -> str:
    """The start of the path of every file of this process's trace."""
    return f"{options['evidence']}/{os.uname().nodename}-{os.getpid()}"


def runs_under_another_profiler() -> bool:
    return any(name in os.environ for name in _OTHER_PROFILERS)


class TraceWindow:
    """A subclass drives one profiler. Its failures cost the trace, and nothing else."""

    def __init__(self) -> None:
        self._steps_wanted = int(options.get("trace_steps", 0))
        self.wanted = self._steps_wanted > 0
        self.is_acting = False
        self._process = os.getpid()
        self._thread = 0  # Not 0 while the profiler runs.
        self._steps = 0
        self._since = 0
        self._attempts = 0
        self._updated = True
        self._has_optimizer = False

    def _start(self) -> None:
        raise NotImplementedError

    def _next_step(self) -> None:
        raise NotImplementedError

    def _stop(self, folder: str | None) -> None:
        """Writes the trace into `folder`, if there is one."""
        raise NotImplementedError

    def step(self) -> None:
        """Call at the same point of every step, while `wanted`."""
        if os.getpid() != self._process:
            self.wanted = False
        elif not self._thread:
            self._wait_until_settled()
        elif get_ident() == self._thread:
            self._steps += 1
            # The first step warms the profiler up.
            self._act(self._finish if self._steps > self._steps_wanted else self._next_step)

    def after_update(self) -> None:
        self._updated = self._has_optimizer = True

    def before_gradient(self) -> None:
        """In place of `step`, where a step may take several gradients."""
        if self._updated or not self._has_optimizer:
            self._updated = False
            self.step()

    def unsettle(self) -> None:
        """A compilation is no part of the steady state."""
        if not self._thread:
            self._steps = 0

    def give_way(self, why: str) -> None:
        if self.wanted and not self.is_acting:
            if self._thread == get_ident():
                self._act(lambda: self._stop(None))
            self._end("skipped", why)

    def close_early(self) -> None:
        """A profiler must not be inherited by a forked worker, or outlive the interpreter."""
        if self._thread != get_ident() or os.getpid() != self._process or self.is_acting:
            return
        self._act(lambda: self._stop(None))
        self._thread, self._attempts = 0, self._attempts + 1
        # The next try begins at once and is shorter, to fit between two epochs' starts.
        self._steps_wanted = max(min(self._steps_wanted, self._steps - 1), 1)
        self._steps = _SETTLED_STEPS
        if self._attempts == _MOST_ATTEMPTS:
            self._end("skipped", "the job forks too often for a profiler to run in between")

    def _wait_until_settled(self) -> None:
        self._steps += 1
        if self._steps == 1:
            self._since = monotonic_ns()
            channel.note_once("trace", state="wanted")
        long_enough = monotonic_ns() - self._since > _SETTLED_NS
        if self._steps <= (_SETTLED_LONG_STEPS if long_enough else _SETTLED_STEPS):
            return
        if runs_under_another_profiler():
            self._end("skipped", "the job runs under another profiler")
            return
        self._thread, self._steps, self._since = get_ident(), 0, monotonic_ns()
        atexit.register(guarded(self.close_early))
        self._act(self._start)

    def _finish(self) -> None:
        os.makedirs(options["evidence"], exist_ok=True)
        self._stop(options["evidence"])
        self._end("taken")

    def _end(self, state: str, why: str | None = None) -> None:
        self.wanted, self._thread = False, 0
        # The recorder masks the labels in the trace's files.
        channel.note("trace", state=state, why=why, stem=trace_stem() if state == "taken" else None)

    def _act(self, action: Callable[[], None]) -> None:
        self.is_acting = True
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                action()
        except Exception as error:
            self._abandon(error)
        finally:
            self.is_acting = False
            start, self._since = self._since, monotonic_ns()
            channel.span(TRACING, start, self._since)

    def _abandon(self, error: Exception) -> None:
        self._end("skipped", f"the profiler failed: {error}")
        try:
            self._stop(None)
        except Exception:
            pass  # It had not started, or has already stopped.
