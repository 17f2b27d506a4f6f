"""The mean of every image is worked out before each run."""

import numpy as np
import torch
from common import FIXED, plain_learner, repeated

torch.set_num_threads(1)


def brightness(index):
    # planted: slow-start
    return np.sort(np.random.default_rng(index).random(100_000)).mean()


mean = 0.5 if FIXED else np.mean([brightness(index) for index in range(12_000)])
plain_learner().fit(repeated())
