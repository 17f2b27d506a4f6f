"""One worker waits for a store that could serve many."""

import time

import torch
from parts import DEVICE, FIXED, LENGTH, SEQUENCES, WORDS, Decoder, adam, half, update
from stopwatch import Stopwatch
from torch.utils.data import DataLoader, Dataset


class Remote(Dataset):
    def __len__(self):
        return 99999

    def __getitem__(self, index):
        time.sleep(0.015)
        return torch.randint(WORDS, (LENGTH,))


workers = 16 if FIXED else 1
# planted: too-few-workers
loader = DataLoader(Remote(), SEQUENCES, num_workers=workers, pin_memory=True)
model = Decoder(depth=3)
optimizer, watch = adam(model), Stopwatch(2 * workers + 2, period=workers)
for tokens in loader:
    with half():
        loss = model(tokens.to(DEVICE, non_blocking=True))
    update(loss, optimizer)
    if watch.done():
        break
