"""Stoker tells you why your training job is slow, down to the line, and loads its data fast.

Diagnosis is the work of the ``stoker`` command: ``stoker run -- python train.py``. This package has
`watch`, which does that in a running program, and the data path: `Loader`, `Dataset` and `pack`.
"""

from importlib.metadata import version

from stoker._native import Error
from stoker.dataset import Dataset
from stoker.loader import Loader
from stoker.packing import pack
from stoker.sources import Mix, Subset, Tokens, split
from stoker.transforms import (
    AmplitudeToDB,
    AsBoxes,
    AsMask,
    CenterCrop,
    ColorJitter,
    FrequencyMasking,
    GaussianBlur,
    MelSpectrogram,
    Normalize,
    RandAugment,
    RandomApply,
    RandomCrop,
    RandomErasing,
    RandomGrayscale,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resample,
    Resize,
    TimeMasking,
    ToFloat,
    ToMono,
    TrivialAugmentWide,
)
from stoker.watching import load_ipython_extension, watch

__version__ = version("stoker")

__all__ = [
    "AmplitudeToDB",
    "AsBoxes",
    "AsMask",
    "CenterCrop",
    "ColorJitter",
    "Dataset",
    "Error",
    "FrequencyMasking",
    "GaussianBlur",
    "Loader",
    "MelSpectrogram",
    "Mix",
    "Normalize",
    "RandAugment",
    "RandomApply",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resample",
    "Resize",
    "Subset",
    "TimeMasking",
    "ToFloat",
    "ToMono",
    "Tokens",
    "TrivialAugmentWide",
    "load_ipython_extension",
    "pack",
    "split",
    "watch",
]
