"""Stoker tells you why your training job is slow, down to the line, and loads its data fast.

Diagnosis is the work of the ``stoker`` command: ``stoker run -- python train.py``. This package is
the data path: `Loader`, `Dataset` and `pack`.
"""

from importlib.metadata import version

from stoker._native import Error
from stoker.dataset import Dataset
from stoker.loader import Loader
from stoker.packing import pack
from stoker.transforms import (
    AsMask,
    CenterCrop,
    Normalize,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
    ToFloat,
    ToMono,
)

__version__ = version("stoker")

__all__ = [
    "AsMask",
    "CenterCrop",
    "Dataset",
    "Error",
    "Loader",
    "Normalize",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToFloat",
    "ToMono",
    "pack",
]
