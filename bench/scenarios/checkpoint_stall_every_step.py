"""The model and the optimizer are saved after every step."""

import torch
from common import FIXED, Learner, Stopwatch, mlp, vectors
from torch.utils.data import DataLoader

clock = Stopwatch()
learner = Learner(mlp(), clock)
while clock.running():
    for x, y in DataLoader(vectors(1024), batch_size=64):
        learner.step(x, y)
        state = {"model": learner.model.state_dict(), "optimizer": learner.optimizer.state_dict()}
        with clock.cost("checkpoint-stall"):
            if not FIXED:
                # planted: checkpoint-stall
                torch.save(state, "last.pt")
