"""A validation that comes every ten steps, and leaves gradients on."""

import torch
from common import FIXED, plain_learner, repeated

torch.set_num_threads(1)
learner = plain_learner(period=10)


def validate(model, x):
    model.eval()
    scores = [model(x).sum().item() for _ in range(120)]
    model.train()
    return scores


for step, (x, y) in enumerate(repeated(), start=1):
    learner.step(x, y)
    if step % (1000 if FIXED else 10) == 0:
        # planted: frequent-evaluation
        validate(learner.model, x)
    if not learner.clock.running():
        break
