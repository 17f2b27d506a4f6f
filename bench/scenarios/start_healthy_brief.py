"""Two seconds of preparing are no slow start."""

import time

import torch
from common import plain_learner, repeated

torch.set_num_threads(1)
time.sleep(2)
plain_learner().fit(repeated())
