"""Finds the thread on which the autograd engine runs a device's backward passes.

The user's hooks and autograd functions run there, while the training thread only sleeps.
"""

from __future__ import annotations

import sys
from _thread import get_native_id
from typing import Any

from ..core.channel import channel
from .wrapping import callback, torch


class Engine:
    def __init__(self) -> None:
        self._found = False
        self._caller = 0

    def find_thread(self, outputs: Any) -> None:
        """Call before a backward pass."""
        compiler = sys.modules.get("torch._dynamo.compiled_autograd")
        if self._found or getattr(compiler, "compiled_autograd_enabled", False):
            return
        first = outputs[0] if isinstance(outputs, (tuple, list)) and outputs else outputs
        if isinstance(first, torch.Tensor) and first.grad_fn is not None:
            self._caller = get_native_id()
            first.grad_fn.register_prehook(callback(self._on_first_node))

    def _on_first_node(self, *_: Any) -> None:
        if not self._found and get_native_id() != self._caller:
            self._found = True
            channel.note("engine", thread=get_native_id(), caller=self._caller)


engine = Engine()
