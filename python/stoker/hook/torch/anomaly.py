"""Times the NaN checks that anomaly detection makes between the nodes of a backward pass.

They run in native code, where samples cannot tell them from the pass itself.
"""

from __future__ import annotations

from time import monotonic_ns
from typing import Any

from .wrapping import torch

_MOST_NODES = 20_000


class CheckTimer:
    """Lives for one backward pass."""

    def __init__(self, outputs: Any) -> None:
        self._between_ns = 0
        self._node_ended = 0
        self._handles: list[Any] = []
        pending = [output.grad_fn for output in outputs if isinstance(output, torch.Tensor)]
        nodes: set[Any] = set()
        while pending and len(nodes) < _MOST_NODES:
            node = pending.pop()
            if node is not None and node not in nodes:
                nodes.add(node)
                pending += [following for following, _ in node.next_functions]
        for node in () if pending else nodes:
            self._handles += [node.register_prehook(self._start), node.register_hook(self._end)]

    def _start(self, *_: Any) -> None:
        if self._node_ended:
            self._between_ns += monotonic_ns() - self._node_ended

    def _end(self, *_: Any) -> None:
        self._node_ended = monotonic_ns()

    def finish(self) -> int:
        for handle in self._handles:
            handle.remove()
        return self._between_ns
