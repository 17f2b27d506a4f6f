"""Evaluation with no loader and no function of its own takes most of the time."""

import torch
from common import plain_learner, repeated, vectors

torch.set_num_threads(1)
learner, (held_out, labels) = plain_learner(period=20), vectors(1024).tensors
for step, (x, y) in enumerate(repeated(), start=1):
    learner.step(x, y)
    if step % 20 == 0:
        with torch.no_grad():
            right = [learner.model(held_out).argmax(1) == labels for _ in range(70)]
    if not learner.clock.running():
        break
