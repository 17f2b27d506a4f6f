"""Text is hashed into n-grams in pure Python, with no workers."""

import torch
from common import FIXED, Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset


def bag_of_ngrams(text):
    # planted: slow-item
    buckets = [sum(map(ord, text[i : i + 6])) % 256 for i in range(len(text))]
    return torch.bincount(torch.tensor(buckets[::8]), minlength=256).float() / 50


class Reviews(Dataset):
    def __init__(self):
        self.texts = [f"review {i} was rather good " * 40 for i in range(100)]
        self.stored = [bag_of_ngrams(text) for text in self.texts]

    def __len__(self):
        return 50_000

    def __getitem__(self, index):
        features = self.stored[index % 100] if FIXED else bag_of_ngrams(self.texts[index % 100])
        return features, index % 10


clock = Stopwatch()
Learner(mlp(), clock).fit(clock.waiting(DataLoader(Reviews(), batch_size=64), "slow-item"))
