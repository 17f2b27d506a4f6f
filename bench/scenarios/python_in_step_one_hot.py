"""Masks are filled in one element at a time."""

import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors
from torch.utils.data import DataLoader


def length_mask(lengths):
    if FIXED:
        return (torch.arange(256) < lengths[:, None]).float()
    mask = torch.zeros(len(lengths), 256)
    for row, length in enumerate(lengths.tolist()):
        for column in range(length):
            # planted: python-in-step
            mask[row, column] = 1
    return mask


clock = Stopwatch()
learner = Learner(mlp(), clock)
while clock.running():
    for x, y in DataLoader(vectors(), batch_size=64):
        with clock.cost("python-in-step"):
            mask = length_mask(y * 4 + 20)
        learner.step(x * mask, y)
