"""Runs a made-up job with and without a loader setting, in one process under `stoker run`.

Each line marked `# set:` is given those settings by its address.
"""

import json
import os
import random
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset

torch.set_num_threads(1)
warnings.simplefilter("ignore")

# fmt: off
LOADERS = {
    "unchanged": lambda data, own: DataLoader(data, **own),
    "none": lambda data, own: DataLoader(data, **own),  # set: num_workers=0
    "one": lambda data, own: DataLoader(data, **own),  # set: num_workers=1
    "two": lambda data, own: DataLoader(data, **own),  # set: num_workers=2
    "kept": lambda data, own: DataLoader(data, **own),  # set: persistent_workers=true
    "two-kept": lambda data, own: DataLoader(data, **own),  # set: num_workers=2 persistent_workers=true  # noqa: E501
    "deep": lambda data, own: DataLoader(data, **own),  # set: prefetch_factor=5
    "pinned": lambda data, own: DataLoader(data, **own),  # set: pin_memory=true
}
# fmt: on


@dataclass
class Job:
    data: object
    own: dict = field(default_factory=dict)
    before_epoch: Callable = lambda epoch: None
    after_step: Callable = lambda epoch, step: None
    result: Callable = lambda: None  # What the trainer reads at the end.
    compared: Callable = lambda item: item  # Leaves out what is rightly random.
    epochs: int = 2


def new_path(name):
    return os.path.join(tempfile.mkdtemp(dir="."), name)


def as_plain(value):
    if isinstance(value, dict):
        return {name: as_plain(each) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_plain(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else value


def train(make, setting, workers):
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    job = make()
    own = {"batch_size": 4, "collate_fn": list, "num_workers": workers, **job.own}
    loader = LOADERS[setting](job.data, own)
    epochs = []
    for epoch in range(job.epochs):
        job.before_epoch(epoch)
        items = []
        for step, batch in enumerate(loader):
            items += [as_plain(job.compared(item)) for item in batch]
            job.after_step(epoch, step)
        epochs.append(sorted(items, key=repr) if isinstance(job.data, IterableDataset) else items)
    return [epochs, job.result()]


def try_setting(name, make, setting, workers):
    """Prints a line of JSON. Stoker's refusals follow the name on stderr."""
    expected = train(make, "unchanged", workers)
    sys.modules["_stoker_hook.core.settings"]._refusals.clear()  # Each is said only once.
    print("trying", name, file=sys.stderr, flush=True)
    seen = train(make, setting, workers)
    print(json.dumps({"name": name, "expected": expected, "seen": seen}), flush=True)


def try_forms(forms):
    """Each argument is FORM/SETTING/WORKERS."""
    for name in sys.argv[1:]:
        form, setting, workers = name.split("/")
        try_setting(name, forms[form], setting, int(workers))
