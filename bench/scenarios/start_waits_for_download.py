"""A file is fetched anew for each run."""

import time

import torch
from common import FIXED, plain_learner, repeated

torch.set_num_threads(1)


def download(parts):
    for _ in range(parts):
        # planted: slow-start
        time.sleep(0.1)


download(0 if FIXED else 80)
plain_learner().fit(repeated())
