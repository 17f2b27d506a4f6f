"""Weights are compressed into an npz file every 25 steps."""

import numpy as np
import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors


def snapshot(model):
    arrays = {name: value.numpy() for name, value in model.state_dict().items()}
    # planted: checkpoint-stall
    np.savez_compressed("weights.npz", **arrays)


torch.set_num_threads(1)
clock = Stopwatch(period=25)
learner = Learner(mlp(), clock)
x, y = vectors(64).tensors
while clock.running():
    learner.step(x, y)
    if len(clock.ticks) % 25 == 0 and not FIXED:
        with clock.cost("checkpoint-stall"):
            snapshot(learner.model)
