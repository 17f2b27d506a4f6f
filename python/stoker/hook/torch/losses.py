"""In a trial: the same seed on both sides, and the first losses, by which to compare them."""

from __future__ import annotations

import os
import random
from collections import deque
from typing import Any

from ..core.channel import channel
from ..core.imports import when_imported
from ..core.options import options
from .batches import as_plain_tensors, is_dense
from .wrapping import torch

_MOST_LOSSES = 400


class Losses:
    def __init__(self) -> None:
        self.wanted = "trial" in options
        self._count = 0
        self._pending: deque[tuple[Any, Any]] = deque()

    def add(self, outputs: Any) -> None:
        loss = outputs[0] if isinstance(outputs, (tuple, list)) and outputs else outputs
        with as_plain_tensors():
            if not is_dense(loss) or loss.numel() != 1 or loss.is_meta or loss.is_complex():
                return
            copy = torch.detach(loss).to("cpu", non_blocking=loss.is_cuda, copy=True)
            event = torch.cuda.current_stream(loss.device).record_event() if loss.is_cuda else None
        self._pending.append((copy, event))
        while self._pending and (self._pending[0][1] is None or self._pending[0][1].query()):
            channel.note("loss", value=self._pending.popleft()[0].item())
            self._count += 1
        self.wanted = self._count < _MOST_LOSSES


losses = Losses()


def install() -> None:
    """A script that seeds itself does so later, and prevails."""
    if losses.wanted:
        rank = os.environ.get("RANK", "")
        seed = int(rank) if rank.isdecimal() else 0
        torch.manual_seed(seed)
        random.seed(seed)
        when_imported("numpy.random", lambda module: module.seed(seed))
