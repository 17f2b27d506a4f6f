"""A history that soon stops growing."""

import collections

import torch
from common import plain_learner, repeated

torch.set_num_threads(1)
learner, recent = plain_learner(), collections.deque(maxlen=40)
for x, y in repeated():
    recent.append(learner.step(x, y).detach())
    smooth = torch.stack(list(recent)).mean()
    if not learner.clock.running():
        break
