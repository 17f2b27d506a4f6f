"""Descriptions of transforms that the loader's threads carry out.

Those for images draw and round as torchvision's do on a PIL image, and those for audio as
torchaudio's do.
"""

from stoker.transforms.base import RandomApply, Transform, Transforms, describe, is_random
from stoker.transforms.colours import (
    ColorJitter,
    GaussianBlur,
    RandAugment,
    RandomErasing,
    RandomGrayscale,
    TrivialAugmentWide,
)
from stoker.transforms.geometry import (
    AsBoxes,
    AsMask,
    CenterCrop,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from stoker.transforms.sound import (
    AmplitudeToDB,
    FrequencyMasking,
    MelSpectrogram,
    Resample,
    TimeMasking,
)
from stoker.transforms.values import Normalize, ToFloat, ToMono

__all__ = [
    "AmplitudeToDB",
    "AsBoxes",
    "AsMask",
    "CenterCrop",
    "ColorJitter",
    "FrequencyMasking",
    "GaussianBlur",
    "MelSpectrogram",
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
    "TimeMasking",
    "ToFloat",
    "ToMono",
    "Transform",
    "Transforms",
    "TrivialAugmentWide",
    "describe",
    "is_random",
]
