"""Data sets with generators, caches and counters, and trainers that change them."""

import argparse
import ctypes
import functools
import itertools
import os
import random

import numpy as np
import torch
from handles import COUNT, Items, late
from harness import Job, new_path, try_forms
from torch.utils.data import Dataset, Subset, get_worker_info

LEVEL = 0
MODULE_GENERATOR = None


def private_generator():
    generator = random.Random(1)
    return Job(Items(lambda index: generator.random()))


def module_generator():
    global MODULE_GENERATOR
    MODULE_GENERATOR = np.random.default_rng(1)
    return late(lambda index: MODULE_GENERATOR.random())


def collating_generator():
    generator = torch.Generator().manual_seed(1)
    collate = lambda items: torch.rand(len(items), generator=generator)  # noqa: E731
    return Job(Items(int), {"collate_fn": collate})


def lazy_generator():
    held = {}
    return Job(Items(lambda index: held.setdefault("rng", random.Random(1)).random()))


def c_generator():
    libc = ctypes.CDLL(None)
    libc.srand(1)
    rand = libc.rand
    return Job(Items(lambda index: rand()))


def _augmented(**own):
    data = Items(lambda index: (index, np.random.rand(), random.random(), torch.rand(())))
    return Job(data, own, compared=lambda item: item[0])


def global_generators():
    return _augmented()


def seeded_well():
    return _augmented(worker_init_fn=lambda worker: np.random.seed(torch.initial_seed() % 2**32))


def seeded_alike():
    return _augmented(worker_init_fn=lambda worker: np.random.seed(42))


def seeded_by_id():
    return _augmented(worker_init_fn=lambda worker: np.random.seed(worker))


def entropy():
    data = Items(lambda index: (index, np.random.default_rng().random()))
    return Job(data, compared=lambda item: item[0])


def reseeding():
    return Job(Items(lambda index: torch.manual_seed(index).initial_seed()))


def counter():
    numbers = itertools.count()
    return late(lambda index: next(numbers))


def numbering():
    numbers = {}
    return Job(Items(lambda index: numbers.setdefault(index % 9, len(numbers))), {"shuffle": True})


def late_numbering():
    numbers = {}
    return late(lambda index: numbers.setdefault(index, len(numbers)))


class Caching(Dataset):
    def __init__(self, load=float):
        self.kept = {}
        self.load = load

    def __len__(self):
        return COUNT

    def __getitem__(self, index):
        if index not in self.kept:
            self.kept[index] = self.load(index)
        return self.kept[index]


def cache():
    return Job(Caching())


def function_cache():
    return Job(Items(functools.lru_cache(lambda index: index * 2)))


def cached_draws():
    return Job(Caching(lambda index: random.random()))


class Tallying(Items):
    def __init__(self, visited):
        self.visited = visited

    def __getitem__(self, index):
        self.visited.add(index)
        return index


def tally():
    data = Tallying(set())
    return Job(data, result=lambda: len(data.visited))


class Marking(Items):
    def __init__(self, marks):
        self.marks_by_item = marks

    def __getitem__(self, index):
        self.marks_by_item[index] = 1
        return index


def tally_by_another_name():
    marks = np.zeros(COUNT)
    return Job(Marking(marks), result=lambda: marks.sum())


def _changing(data, change):
    """`change(level)` is called between epochs or within one."""
    return {
        "between": Job(data, before_epoch=change, epochs=3),
        "within": Job(data, after_step=lambda epoch, step: step == 1 and change(epoch + 1)),
    }


class Leveled(Items):
    level = 0

    def __getitem__(self, index):
        return self.get(self, index)


def _attribute():
    data = Leveled(lambda self, index: self.level)
    return _changing(Subset(data, range(COUNT)), lambda level: setattr(data, "level", level))


def _variable():
    def change(level):
        global LEVEL
        LEVEL = level

    change(0)
    return _changing(Items(lambda index: LEVEL if index > 12 else 0), change)


def _array():
    table = np.zeros((COUNT, 1 << 16))
    data = Items(lambda index: table[index, 0])
    return _changing(data, lambda level: table.__setitem__((17, 0), level))


def _tensor():
    table = torch.zeros(COUNT)
    return _changing(Items(lambda index: table[index].item()), table.numpy().fill)


def _record():
    records = [{"label": 0} for _ in range(20000)]
    data = Items(lambda index: records[index]["label"])
    return _changing(data, lambda level: records[17].update(label=level))


def _option():
    options = argparse.Namespace(size=0)
    data = Items(lambda index: getattr(options, "".join(["si", "ze"])))
    return _changing(data, lambda level: setattr(options, "size", level))


def _environment():
    os.environ["LEVEL"] = "0"
    data = Items(lambda index: os.environ["LEVEL"])
    return _changing(data, lambda level: os.environ.update(LEVEL=str(level)))


def _file(load=lambda read: read):
    path = new_path("level.txt")

    def change(level):
        with open(path + ".new", "w") as file:
            file.write("1" * (level + 1))
        os.rename(path + ".new", path)

    def read():
        with open(path) as file:
            return file.read()

    change(0)
    get = load(read)
    return _changing(Items(lambda index: get()), change)


def _cached_file():
    return _file(functools.cache)


def unrelated_option():
    options = argparse.Namespace(scale=2, steps_taken=0)
    data = Items(lambda index: index * options.scale)
    return Job(data, after_step=lambda epoch, step: setattr(options, "steps_taken", step))


class Choosing:
    def __init__(self):
        self.choice = 0

    def __iter__(self):
        for _ in range(COUNT * 2):
            yield self.choice


def steered_sampler():
    sampler = Choosing()
    steer = lambda epoch, step: setattr(sampler, "choice", step)  # noqa: E731
    return Job(Items(int), {"sampler": sampler}, after_step=steer)


def own_sampler():
    return Job(Items(int), {"sampler": Choosing()})


def set_up():
    connect = lambda worker: setattr(get_worker_info().dataset, "level", 5)  # noqa: E731
    return Job(Leveled(lambda self, index: index > 12 and self.level), {"worker_init_fn": connect})


def needs_a_worker():
    return late(lambda index: get_worker_info().dataset is not None)


def rarely_needs_a_worker():
    data = Items(lambda index: index != 10 or get_worker_info().id)
    return Job(data, {"batch_size": 1})


def rare_counter():
    calls = []
    data = Items(lambda index: index in (10, 13) and (calls.append(index) or len(calls)))
    return Job(data, {"batch_size": 1}, epochs=1)


def cache_that_the_trainer_edits():
    kept = {}
    data = Items(lambda index: kept.setdefault(index, index))
    return Job(data, after_step=lambda epoch, step: kept.update({COUNT - 1: -1}), epochs=1)


FORMS = dict(globals())
for name in "attribute variable array tensor record option environment file cached_file".split():
    for when in ("between", "within"):
        FORMS[f"{name}_{when}"] = lambda name=name, when=when: FORMS["_" + name]()[when]

if __name__ == "__main__":
    try_forms(FORMS)
