"""One training job with knobs, given as NAME=VALUE, from which the benchmarks make many."""

import os
import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scenarios"))

import common
import torch
from common import Learner, Stopwatch, mlp
from torch.utils.data import DataLoader, Dataset

KNOBS = dict(word.split("=", 1) for word in sys.argv[1:])
BATCH = 32


def knob(name, otherwise=0):
    return int(KNOBS.get(name, otherwise))


def read_uncached(path):
    with open(path, "rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return file.read()


class Items(Dataset):
    def __init__(self, shape):
        self.shape = shape
        self.sums, self.sleep_us, self.uneven = knob("sums"), knob("sleep_us"), knob("uneven")
        self.files = sorted(Path(KNOBS["files"]).iterdir()) if "files" in KNOBS else []

    def __len__(self):
        return BATCH * knob("epoch", 100_000)

    def __getitem__(self, index):
        total = sum(i * i % 7 for i in range(self.sums))
        if self.sleep_us and index % 4 == 0:
            scale = random.Random(index // BATCH).expovariate(1) if self.uneven else 1
            time.sleep(4e-6 * self.sleep_us * scale)
        if self.files and index % 2 == 0:
            total += len(read_uncached(self.files[index // 2 % len(self.files)]))
        return torch.full(self.shape, total % 3 / 3), index % 10


# The stopwatch starts once the queues have had time to fill.
common.WARMUP_STEPS += knob("workers") * knob("prefetch", 2)
torch.set_num_threads(knob("threads", 1))
if knob("device_ms"):
    import on_device
    import simulated_device

    learner = on_device.learner(knob("device_ms") / 3, knob("device_ms") * 2 / 3)
    items, move = Items((32,)), simulated_device.copy
else:
    learner = Learner(mlp(), Stopwatch(knob("epoch", 1)))
    items, move = Items((256,)), lambda x: x

loader = DataLoader(
    items,
    BATCH,
    num_workers=knob("workers"),
    prefetch_factor=knob("prefetch") or None,
    persistent_workers=bool(knob("persistent")),
)
while learner.clock.running():
    learner.fit((move(x), y) for x, y in loader)
