"""The running loss keeps every graph. After github.com/BatsResearch/labelmodels/issues/4."""

import torch
from common import FIXED, plain_learner, repeated

torch.set_num_threads(1)
learner, running_loss = plain_learner(), 0
for x, y in repeated():
    learner.step(x, y)
    loss = torch.nn.functional.cross_entropy(learner.model[0](x[:128]), y[:128])
    # planted: memory-growth
    running_loss += loss.item() if FIXED else loss
    if not learner.clock.running():
        break
