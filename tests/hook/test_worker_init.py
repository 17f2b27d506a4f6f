"""Which worker_init_fn a loader can do without."""

import functools
import os
import random
import time

import numpy as np
import pytest
import torch
from stoker.hook.worker_init import only_seeds_or_waits

BASE_SEED = 7
generator = random.Random()
connections = {}


def seeds_from_torch(worker):
    own = torch.initial_seed() % 2**32
    np.random.seed(own)
    random.seed(own)


def seeds_from_worker_info(worker):
    np.random.seed(int(torch.utils.data.get_worker_info().seed) % 2**32)


def connects(worker):
    torch.utils.data.get_worker_info().dataset.open()


def sets_a_global(worker):
    global BASE_SEED
    BASE_SEED = worker


def fills_a_table(worker):
    connections[worker] = 1


def imports_a_plugin(worker):
    import sqlite3  # noqa: F401


def calling(other):
    return lambda worker: other(worker)


@pytest.mark.parametrize(
    "function",
    [
        seeds_from_torch,
        seeds_from_worker_info,
        lambda worker: np.random.seed(BASE_SEED + worker),
        lambda worker, pause=0.1: time.sleep(pause * worker),
    ],
)
def test_seeding_and_waiting_can_be_left_out(function):
    assert only_seeds_or_waits(function)


@pytest.mark.parametrize(
    "function",
    [
        connects,
        sets_a_global,
        fills_a_table,
        imports_a_plugin,
        calling(connects),
        functools.partial(connects),
        lambda worker: connects(worker),
        lambda worker, then=connects: then(worker),
        lambda worker: generator.seed(worker),
        lambda worker: os.chdir("/"),
        lambda worker: torch.set_default_dtype(torch.float64),
    ],
)
def test_anything_else_is_needed(function):
    assert not only_seeds_or_waits(function)
