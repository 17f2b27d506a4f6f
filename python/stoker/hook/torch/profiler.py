"""PyTorch's profiler, from below its Python classes, which import the compiler and parse slowly."""

from __future__ import annotations

import os
from typing import Any

from .open_scopes import OpenScopes
from .wrapping import torch

# Kineto prints to stderr as it starts and stops, and reads this once.
_LOG_LEVEL, _SILENT = "KINETO_LOG_LEVEL", "6"


class Profiler:
    def __init__(self, on_gpu: bool) -> None:
        native, autograd = torch._C._profiler, torch.autograd
        self._marker = native._RecordFunctionFast
        self._is_paused = False
        activities = {native.ProfilerActivity.CPU}
        if on_gpu:
            activities.add(native.ProfilerActivity.CUDA)
        with_shapes = (True, False, False, False, False, native._ExperimentalConfig())
        config = native.ProfilerConfig(native.ProfilerState.KINETO, *with_shapes)
        is_set = _LOG_LEVEL in os.environ
        os.environ.setdefault(_LOG_LEVEL, _SILENT)
        try:
            autograd._prepare_profiler(config, activities)
        finally:
            if not is_set:
                del os.environ[_LOG_LEVEL]
        autograd._enable_profiler(config, activities)
        self._scopes = OpenScopes()

    def mark(self, context: int | None) -> None:
        """What follows belongs to this context, or with None is not recorded."""
        if self._is_paused != (context is None):
            self._is_paused = context is None
            torch.autograd._enable_record_function(not self._is_paused)
        if context is not None:
            with self._marker(f"stoker::{context}"):
                pass

    def stop(self) -> Any:
        self.mark(0)
        self._scopes.end()
        return torch.autograd._disable_profiler()
