"""A metric goes through every prediction so far, in every step."""

import numpy as np
import torch
from common import FIXED, plain_learner, repeated

torch.set_num_threads(1)
learner, scores = plain_learner(), []
for x, y in repeated():
    learner.step(x, y)
    scores = [*([] if FIXED else scores), np.random.rand(4096)]
    # planted: step-growth
    threshold = np.sort(np.concatenate(scores))[-100]
    if not learner.clock.running():
        break
