"""Slow items feed a model with reentrant checkpointing."""

import torch
from parts import DEVICE, FIXED, LENGTH, SEQUENCES, WORDS, Block, Decoder, adam, half, update
from stopwatch import Stopwatch
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, Dataset


class Recomputed(Block):
    def forward(self, x):
        return checkpoint(super().forward, x, use_reentrant=True)


class Rows(Dataset):
    def __len__(self):
        return 99999

    def __getitem__(self, index):
        # planted: slow-item
        words = range(LENGTH) if FIXED else sorted(hash(str(n)) for n in range(60000))
        return torch.tensor(words[:LENGTH]) % WORDS


model = Decoder(depth=3, block=Recomputed)
optimizer, watch = adam(model), Stopwatch(4)
for tokens in DataLoader(Rows(), SEQUENCES, num_workers=1, pin_memory=True):
    with half():
        loss = model(tokens.to(DEVICE, non_blocking=True))
    update(loss, optimizer)
    loss.item()
    if watch.done():
        break
