"""The global random generators of Python, NumPy and PyTorch."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np


def seed_all(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def next_draws() -> tuple[float, ...]:
    """After the same seed, these are the same only if nothing else has drawn."""
    torch = sys.modules.get("torch")
    from_torch = float(torch.rand((), device="cpu")) if torch else 0.0
    return random.random(), float(np.random.random()), from_torch


@contextlib.contextmanager
def restored_afterwards() -> Iterator[None]:
    torch = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        if torch:
            torch.set_rng_state(states[2])
