"""Padding is copied token by token."""

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader


def pad(items):
    batch = torch.zeros(len(items), 256)
    for row, (tokens, _) in enumerate(items):
        if FIXED:
            batch[row, : len(tokens)] = torch.tensor(tokens)
            continue
        for column, token in enumerate(tokens):
            # planted: slow-collate
            batch[row, column] = token
    return batch, torch.tensor([label for _, label in items])


sentences = [([i / 200] * (100 + i % 150), i % 10) for i in range(200)] * 500
torch.set_num_threads(1)
clock = Stopwatch()
loader = DataLoader(sentences, batch_size=48, collate_fn=pad, num_workers=1)
Learner(mlp(), clock).fit(clock.waiting(loader, "slow-collate"))
