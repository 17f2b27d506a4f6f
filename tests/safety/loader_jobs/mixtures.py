"""Jobs made at random from handles, caches, generators and changes. Each argument is a seed."""

import functools
import os
import random
import sys
import types

import numpy as np
import torch
from handles import COUNT, Items, read, records
from harness import LOADERS, Job, try_setting

HOLDERS = (
    lambda value: lambda: value,
    lambda value: functools.partial({"held": [value]}.__getitem__("held").__getitem__, 0),
    lambda value: types.MethodType(lambda self: self.held, types.SimpleNamespace(held=value)),
    lambda value: lambda held=(value,): held[0],
)


def file_part(hold):
    file = hold(open(records(), "rb"))
    return lambda index: read(file(), index), None


def descriptor_part(hold):
    descriptor = hold(os.open(records(), os.O_RDONLY))
    return lambda index: os.lseek(descriptor(), index, 0) + os.read(descriptor(), 1)[0], None


def lazy_file_part(hold):
    path, files = records(), hold([])

    def get(index):
        if not files():
            files().append(open(path, "rb"))
        return read(files()[0], index)

    return get, None


def cache_part(hold):
    cache = hold({})
    return lambda index: cache().setdefault(index, index * 3), None


def counter_part(hold):
    calls = hold([])
    return lambda index: calls().append(index) or len(calls()), None


def python_generator_part(hold):
    generator = hold(random.Random(1))
    return lambda index: generator().random(), None


def numpy_generator_part(hold):
    generator = hold(np.random.RandomState(1))
    return lambda index: generator().rand(), None


def table_part(make):
    def part(hold):
        table = make()
        held = hold(table)
        return lambda index: int(held()[index]), table.__setitem__

    return part


PARTS = (
    file_part,
    descriptor_part,
    lazy_file_part,
    cache_part,
    counter_part,
    python_generator_part,
    numpy_generator_part,
    table_part(lambda: [0] * COUNT),
    table_part(lambda: dict.fromkeys(range(500), 0)),
    table_part(lambda: np.zeros(COUNT)),
    table_part(lambda: torch.zeros(COUNT)),
)


def mixture(seed, workers):
    chooser = random.Random(seed)
    # With those, a job whose own workers share an offset would differ from itself.
    kinds = [part for part in PARTS if workers < 2 or part not in (file_part, descriptor_part)]
    parts = [part(chooser.choice(HOLDERS)) for part in chooser.sample(kinds, chooser.randint(1, 3))]
    getters = [(get, chooser.choice([0, 0, COUNT // 2])) for get, _ in parts]
    data = Items(lambda index: [get(index) for get, first in getters if index >= first])
    job = Job(data, {"shuffle": chooser.random() < 0.5})

    def change(level):
        for _, put in parts:
            for index in range(0, COUNT, 3) if put else ():
                put(index, level)

    when = chooser.choice(["never", "between", "within"])
    if when == "between":
        job.before_epoch = change
    elif when == "within":
        job.after_step = lambda epoch, step: change(10 * epoch + step)
    return job


if __name__ == "__main__":
    settings = list(LOADERS)[1:]
    for seed in map(int, sys.argv[1:]):
        setting = settings[seed % len(settings)]
        own = {"none": [1], "one": [0], "two": [0, 1], "two-kept": [0, 1]}.get(setting, [1, 2])
        workers = random.Random(-seed).choice(own)
        try_setting(
            f"{seed}/{setting}/{workers}",
            functools.partial(mixture, seed, workers),
            setting,
            workers,
        )
