"""`--trace-steps` for PyTorch."""

from __future__ import annotations

import os
from typing import Any

from ..core.trace_window import TraceWindow, trace_stem
from .open_scopes import OpenScopes
from .wrapping import observe, torch


class TorchWindow(TraceWindow):
    def __init__(self) -> None:
        super().__init__()
        self._profile: Any = None
        self._folder: str | None = None

    def _start(self) -> None:
        profiler = torch.profiler
        activities = [profiler.ProfilerActivity.CPU]
        if torch.cuda.is_initialized() and torch.cuda.is_available():
            activities.append(profiler.ProfilerActivity.CUDA)
        schedule = profiler.schedule(wait=0, warmup=1, active=self._steps_wanted + 1, repeat=1)
        self._profile = profiler.profile(
            activities=activities, schedule=schedule, on_trace_ready=self._export
        )
        self._scopes = OpenScopes()
        self._profile.start()

    def _next_step(self) -> None:
        self._profile.step()

    def _stop(self, folder: str | None) -> None:
        self._folder = folder
        profile, self._profile = self._profile, None
        self._scopes.end()
        profile.stop()

    def _export(self, profile: Any) -> None:
        if self._folder:
            profile.export_chrome_trace(trace_stem() + ".pt.trace.json")


window = TorchWindow()


def install() -> None:
    if not window.wanted:
        return

    def give_way(*_: Any) -> None:
        window.give_way("the job uses the profiler itself")

    # CUPTI takes one subscriber, and a profiler with a schedule may start at any later step.
    observe(torch.profiler.profile, "__init__", give_way)
    observe(torch.autograd.profiler.profile, "__init__", give_way)
    observe(torch.autograd.profiler.emit_nvtx, "__enter__", give_way)
    observe(torch.cuda.CUDAGraph, "capture_begin", lambda *_: window.unsettle())
    os.register_at_fork(before=window.close_early)
