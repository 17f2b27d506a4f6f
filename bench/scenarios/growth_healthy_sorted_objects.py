"""Batches come shortest first, as objects that hold a subclass of tensors."""

import dataclasses

import torch
from common import plain_learner
from torch.utils.data import DataLoader


class Frames(torch.Tensor):
    pass


@dataclasses.dataclass
class Batch:
    frames: Frames
    labels: torch.Tensor


def clip(index):
    part = frames[: 64 + 8 * index]
    return Batch(part, torch.zeros(len(part), dtype=int))


torch.set_num_threads(1)
frames = torch.randn(4096, 256).as_subclass(Frames)
loader = DataLoader(range(4000), batch_size=None, collate_fn=clip)
plain_learner().fit((batch.frames, batch.labels) for batch in loader)
