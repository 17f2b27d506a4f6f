"""Iterable data sets."""

import itertools
import os
import random

from harness import Job, new_path, try_forms
from torch.utils.data import IterableDataset, get_worker_info

COUNT = 48


class Stream(IterableDataset):
    level = 0

    def __init__(self, items):
        self.items = items

    def __iter__(self):
        worker = get_worker_info()
        return iter(self.items(self, *((worker.id, worker.num_workers) if worker else (0, 1))))


class Unsharded(IterableDataset):
    def __iter__(self):
        return iter(range(COUNT))


class Demanding(IterableDataset):
    def __iter__(self):
        worker = get_worker_info()
        return iter(range(worker.id, COUNT, worker.num_workers))


def unsharded():
    return Job(Unsharded())


def demanding():
    return Job(Demanding())


def sharded():
    return Job(Stream(lambda self, id, workers: range(id, COUNT, workers)))


def sharded_and_augmented():
    data = Stream(lambda self, id, n: ((i, random.random()) for i in range(id, COUNT, n)))
    return Job(data, compared=lambda item: item[0])


def only_shuffled_by_worker():
    return Job(Stream(lambda self, id, workers: random.Random(id).sample(range(COUNT), COUNT)))


def losing_the_remainder():
    return Job(Stream(lambda self, id, n: range(id * (49 // n), (id + 1) * (49 // n))))


def limited_in_each_worker():
    return Job(Stream(lambda self, id, n: itertools.islice(itertools.count(id, n), COUNT)))


def counting_its_epochs():
    def items(self, id, workers):
        self.level += 1
        return [(self.level, index) for index in range(id, COUNT, workers)]

    return Job(Stream(items))


def with_a_generator():
    generator = random.Random(1)
    return Job(Stream(lambda self, id, n: (generator.random() for _ in range(id, COUNT, n))))


def from_a_named_pipe():
    path = new_path("queue")
    os.mkfifo(path)
    writer = os.open(path, os.O_RDWR)

    def items(self, id, workers):
        with open(path, "rb", buffering=0) as pipe:
            return [pipe.read(1)[0] for _ in range(COUNT)]

    return Job(Stream(items), before_epoch=lambda epoch: os.write(writer, bytes(range(COUNT))))


def changed_within():
    data = Stream(lambda self, id, n: ((i, self.level) for i in range(id, COUNT, n)))
    return Job(data, after_step=lambda epoch, step: step == 3 and setattr(data, "level", epoch + 1))


def changed_between():
    data = Stream(lambda self, id, n: ((i, self.level) for i in range(id, COUNT, n)))
    return Job(data, before_epoch=lambda epoch: setattr(data, "level", epoch))


if __name__ == "__main__":
    try_forms(globals())
