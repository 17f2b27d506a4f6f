"""The loop itself makes its inputs longer and longer, as a warm-up of their length does."""

import itertools

import torch
from common import plain_learner

torch.set_num_threads(1)
frames, labels = torch.randn(4096, 256), torch.zeros(4096, dtype=int)
plain_learner().fit((frames[:length], labels[:length]) for length in itertools.count(64, 8))
