"""Looks inside the model for a few passes, once the job has settled. They stay out of its time.

The profiler times the operators on the CPU, and on a GPU only if the job will not go on: launches
stay slower after it. Otherwise the operators are read from the autograd graph, without times.
"""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from time import monotonic_ns
from typing import Any

from ..core.channel import channel
from ..core.ending import at_end
from ..core.events import TRACING
from ..core.guard import guarded
from ..core.options import options
from ..core.trace_window import runs_under_another_profiler
from . import cpu_peak, model_facts
from .call_tracer import CallTracer
from .device import timer
from .graph_walk import GraphOperators, is_parameter, nodes_behind
from .model import models
from .module_facts import ModuleFacts
from .profiler import Profiler
from .trace import window
from .wrapping import observe, torch

_SETTLED_PASSES = 10
_SETTLED_LONG_PASSES = 3
_SETTLED_NS = 10_000_000_000
_MOST_PASSES = 4
_ENOUGH_NS = 400_000_000
_MOST_ATTEMPTS = 4
# The profiler needs 5 kB for each event as it stops.
_WANTED_EVENTS, _MOST_EVENTS = 12_000, 30_000
_MOST_MARKS = 8000  # Of lines and modules, in case something long runs between two passes.
_EVENTS_PER_NODE, _EVENTS_PER_PARAMETER = 10, 25


class Survey:
    def __init__(self) -> None:
        self.wanted = True
        self.tracer: CallTracer | None = None  # While it runs.
        self._why_untimed: str | None = None
        self._optimizers: dict[int, dict[str, Any]] = {}
        self._thread = self._since = self._first_pass = 0
        self._passes = self._updates = self._passes_wanted = self._attempts = self._events = 0
        self._profiler: Profiler | None = None
        self._graph = GraphOperators()
        self._facts = ModuleFacts([])

    def after_update(self, optimizer: Any) -> None:
        self._updates += 1
        model_facts.note_optimizers(self._optimizers, optimizer)

    def before_backward(self, outputs: Any) -> None:
        if self.tracer is None and self._is_settled(self._passes + 1):
            nodes = nodes_behind(outputs)
            parameters = sum(map(is_parameter, nodes))
            self._events = _EVENTS_PER_NODE * len(nodes) + _EVENTS_PER_PARAMETER * parameters
            self._since = self._since or monotonic_ns()
        elif self.tracer and get_ident() == self._thread and not self._profiler:
            self._graph.add(outputs, self.tracer.first_nodes)

    def after_backward(self) -> None:
        if self.tracer is None:
            self._passes += 1
            if not self._first_pass:
                channel.note_once("survey", state="wanted")
                self._first_pass = monotonic_ns()
            if self._since and self._is_settled(self._passes):
                try:
                    self._start()
                except Exception as error:
                    self._fail(error)
        elif get_ident() == self._thread:
            self._passes += 1
            is_whole = self._passes % max(len(self._optimizers), 1) == 0
            is_enough = is_whole and monotonic_ns() - self._since > _ENOUGH_NS and self._passes > 1
            if is_enough or self._passes >= self._passes_wanted:
                self._finish()

    def _is_settled(self, passes: int) -> bool:
        is_long = self._first_pass and monotonic_ns() - self._first_pass > _SETTLED_NS
        least = _SETTLED_LONG_PASSES if is_long else _SETTLED_PASSES
        return passes >= least and not window.wanted

    def _start(self) -> None:
        if sys.gettrace() is not None:
            self._end(state="skipped", why="a debugger or tracer is at work")
            return
        pass_ns = (monotonic_ns() - self._first_pass) // self._passes
        self._thread, self._passes, self._updates = get_ident(), 0, 0
        if not timer.is_on_device and not self._attempts:
            cpu_peak.measure()
        self._facts, self._graph = ModuleFacts(models.roots()), GraphOperators()
        self._profiler = self._start_profiler()
        most = 1 if self._attempts else _MOST_PASSES
        fitting = _WANTED_EVENTS // max(self._events, 1) if self._profiler else most
        self._passes_wanted = min(max(fitting - fitting % 2, len(self._optimizers), 1), most)
        deadline = monotonic_ns() + 3 * _MOST_PASSES * pass_ns + _SETTLED_NS // 5
        self.tracer = CallTracer(self._facts, self._mark, deadline, self.interrupt, self._fail)
        self.tracer.start()

    def _mark(self, context: int | None) -> None:
        if self._profiler is None:
            return
        self._profiler.mark(context)
        if self.tracer and len(self.tracer.first_nodes) > _MOST_MARKS:
            self._why_untimed = "large" if self._attempts else None
            self.interrupt()

    def _start_profiler(self) -> Profiler | None:
        wish = options.get("operators", "")
        if wish == "0":
            self._why_untimed = "off"
        elif timer.is_on_device and not (wish and timer.has_device and torch.cuda.is_available()):
            self._why_untimed = "gpu"
        elif runs_under_another_profiler() or torch.autograd._profiler_enabled():
            self._why_untimed = "profiled"
        elif self._events > _MOST_EVENTS:
            self._why_untimed = "large"
        try:
            return None if self._why_untimed else Profiler(timer.has_device)
        except Exception:
            self._why_untimed = "failed"
            return None

    def _stop(self) -> Any:
        tracer, profiler, self.tracer, self._profiler = self.tracer, self._profiler, None, None
        if tracer:
            tracer.stop()
        return profiler and profiler.stop()

    def _finish(self) -> None:
        contexts = self.tracer.contexts if self.tracer else {}
        path = None
        try:
            if result := self._stop():
                path = f"{options['scratch']}/operators-{os.getpid()}.json"
                result.save(path)
                for context, number in contexts.items():
                    channel.note("context", number=number, **context._asdict())
        except Exception:
            self._why_untimed, path = "failed", None
        self._graph.report()
        self._end(
            state="taken",
            passes=self._passes,
            updates=self._updates,
            optimizers=len(self._optimizers),
            trace=path,
            untimed=self._why_untimed,
            compiled=timer.compiler_is_in_use,
            **self._facts.report(),
            **model_facts.backends(timer.device),
        )

    def _end(self, **fields: Any) -> None:
        self.wanted = False
        channel.note("survey", **fields)
        self._leave_out_its_time()

    def _fail(self, error: Exception) -> None:
        """It costs the survey, and nothing else that the hook sees."""
        self._stop()
        self._end(state="skipped", why=f"the look inside the model raised {type(error).__name__}")

    def _leave_out_its_time(self) -> None:
        if self._since:
            channel.span(TRACING, self._since, monotonic_ns())
        self._since = 0

    def interrupt(self) -> None:
        """The survey must not reach a forked worker, a compiler or a long evaluation."""
        if self.tracer is None or get_ident() != self._thread:
            return
        self._stop()
        self._leave_out_its_time()
        self._attempts, self._passes = self._attempts + 1, _SETTLED_PASSES
        self._first_pass = monotonic_ns() - _SETTLED_NS // 2
        if self._attempts == _MOST_ATTEMPTS:
            self._end(state="skipped", why="no pass ran without a fork or a great deal of Python")

    def unsettle(self) -> None:
        """A compilation or a capture is no part of the steady state."""
        self.interrupt()
        if self.tracer is None:
            self._leave_out_its_time()
            self._passes = self._first_pass = 0

    def give_way(self) -> None:
        self._why_untimed = "profiled"
        self.interrupt()

    def cancel(self) -> None:
        self.interrupt()
        self.wanted = False


survey = Survey()


def install() -> None:
    def give_way(*_: Any) -> None:
        if not window.is_acting:
            survey.give_way()

    observe(torch.profiler.profile, "__init__", give_way)
    for name in ("profile", "emit_nvtx", "emit_itt"):
        observe(getattr(torch.autograd.profiler, name, None), "__init__", give_way)
    observe(torch.autograd.profiler.profile, "__enter__", give_way)
    observe(torch.cuda.CUDAGraph, "capture_begin", lambda *_: survey.unsettle())
    os.register_at_fork(before=guarded(survey.interrupt))
    at_end(guarded(survey.cancel))
