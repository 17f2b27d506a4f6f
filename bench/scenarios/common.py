"""What the scenarios share: a stopwatch, a few models, and synthetic data."""

import atexit
import contextlib
import ctypes
import itertools
import json
import os
import sys
import time

import torch
from torch import nn
from torch.utils.data import TensorDataset

FIXED = "--fixed" in sys.argv
SECONDS = float(os.environ.get("SCENARIO_SECONDS", 4))
WARMUP_STEPS = 3
SWITCHING = "--switching" in sys.argv
STEPS_PER_SWITCH = 16

torch.manual_seed(0)


class Stopwatch:
    """The script's own measure of its steps, over whole periods after a short warm-up."""

    def __init__(self, period=1, cost_clock=time.monotonic):
        self.period = period
        self.cost_clock = cost_clock
        self.costs = {}
        self.ticks = []
        self.switch = None  # Turns the fault on and off, where that can be done in mid-run.
        atexit.register(self._save)

    def tick(self):
        self.ticks.append((time.monotonic(), dict(self.costs)))
        if len(self.ticks) == WARMUP_STEPS and "STOPWATCH" in os.environ:
            open("warm", "w").close()
        if SWITCHING and len(self.ticks) % STEPS_PER_SWITCH == 0:
            self.switch(len(self.ticks) // STEPS_PER_SWITCH % 2 == 0)

    def running(self):
        if len(self.ticks) < WARMUP_STEPS + 3 * self.period:
            return True
        return time.monotonic() - self.ticks[WARMUP_STEPS - 1][0] < SECONDS

    def add(self, cause, seconds):
        self.costs[cause] = self.costs.get(cause, 0) + seconds

    @contextlib.contextmanager
    def cost(self, cause):
        start = self.cost_clock()
        yield
        self.add(cause, self.cost_clock() - start)

    def waiting(self, loader, cause):
        start = self.cost_clock()
        for batch in loader:
            self.add(cause, self.cost_clock() - start)
            yield batch
            start = self.cost_clock()
        self.add(cause, self.cost_clock() - start)

    def _share_of_switched_fault(self):
        times = [tick for tick, _ in self.ticks[STEPS_PER_SWITCH - 1 :: STEPS_PER_SWITCH]]
        lengths = [end - start for start, end in itertools.pairwise(times)]
        off, on = lengths[::2], lengths[1::2]
        return 1 - sum(off[: len(on)]) / sum(on)

    def _save(self):
        steps = (len(self.ticks) - WARMUP_STEPS) // self.period * self.period
        if steps <= 0 or "STOPWATCH" not in os.environ:
            return
        (start, before), (end, after) = self.ticks[-steps - 1], self.ticks[-1]
        result = {
            "steps": len(self.ticks),
            "step_ms": (end - start) / steps * 1000,
            "cost_ms": {c: (after[c] - before.get(c, 0)) / steps * 1000 for c in after},
            "can_switch": self.switch is not None,
        }
        if SWITCHING:
            result["fault_share"] = self._share_of_switched_fault()
        with open(os.environ["STOPWATCH"], "w") as file:
            json.dump(result, file)


def keep_freed_memory():
    """As MALLOC_MMAP_MAX_=0 and a high MALLOC_TRIM_THRESHOLD_ would."""
    for option, value in ((-4, 0), (-1, -1)):
        ctypes.CDLL(None).mallopt(option, value)


def bfloat16(enabled=True):
    return torch.autocast("cpu", torch.bfloat16, enabled)


def train(loss_of, batches, *optimizers):
    clock = Stopwatch()
    for batch in batches:
        loss_of(batch).backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        clock.tick()
        if not clock.running():
            break


def fused_adam(model):
    return torch.optim.AdamW(model.parameters(), 1e-4, fused=True)


def convnet(width=32):
    return nn.Sequential(
        nn.Conv2d(3, width, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(width, width, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(width, 10),
    )


def mlp(inputs=256, width=1024, outputs=10):
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )


def images(count=1024):
    return TensorDataset(torch.randn(count, 3, 32, 32), torch.randint(10, (count,)))


def vectors(count=4096, size=256):
    return TensorDataset(torch.randn(count, size), torch.randint(10, (count,)))


class Learner:
    def __init__(self, model, clock):
        self.model = model
        self.clock = clock
        self.optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def step(self, x, y):
        self.optimizer.zero_grad()
        loss = nn.functional.cross_entropy(self.model(x), y)
        loss.backward()
        self.optimizer.step()
        self.clock.tick()
        return loss

    def fit(self, batches):
        for x, y in batches:
            self.step(x, y)
            if not self.clock.running():
                break


def plain_learner(period=1):
    """A model in which there is nothing to fix, for faults that lie elsewhere."""
    keep_freed_memory()
    return Learner(_InBfloat16(*mlp()), Stopwatch(period))


class _InBfloat16(nn.Sequential):
    def forward(self, x):
        with bfloat16():
            return super().forward(x).float()


def repeated(size=256):
    return itertools.repeat(vectors(size).tensors)
