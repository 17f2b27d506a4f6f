"""Tells whether a DataLoader over ImageFolder has a native twin, and of which transforms."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any, NamedTuple

from .wrapping import torch

# The arguments of each of Stoker's transforms, which its twin keeps as attributes.
_ARGUMENTS = {
    "Resize": ("size", "interpolation", "max_size"),
    "CenterCrop": ("size",),
    "RandomCrop": ("size",),
    "RandomResizedCrop": ("size", "scale", "ratio", "interpolation"),
    "RandomHorizontalFlip": ("p",),
    "RandomVerticalFlip": ("p",),
    "RandAugment": ("num_ops", "magnitude", "num_magnitude_bins", "interpolation", "fill"),
    "TrivialAugmentWide": ("num_magnitude_bins", "interpolation", "fill"),
    "ColorJitter": ("brightness", "contrast", "saturation", "hue"),
    "RandomGrayscale": ("p",),
    "GaussianBlur": ("kernel_size", "sigma"),
    "RandomErasing": ("p", "scale", "ratio", "value"),
    "Normalize": ("mean", "std"),
}
_TO_TENSORS = ("ToTensor", "PILToTensor", "ToImage")


class NoTwin(Exception):
    """Its text goes on from "the loader"."""


class Twin(NamedTuple):
    name: str
    arguments: dict[str, Any]


def name_in_torchvision(thing: Any) -> str:
    """Empty for a subclass or a patched class too, since that may do anything."""
    kind = type(thing)
    methods = [getattr(thing, name, None) for name in ("forward", "transform", "__call__")]
    homes = [kind.__module__, *(getattr(each, "__module__", "") for each in methods if each)]
    is_theirs = all(str(home).startswith(("torchvision.", "torch.nn.")) for home in homes)
    return kind.__name__ if is_theirs and not getattr(thing, "_forward_hooks", None) else ""


def steps_of(transform: Any) -> list[Any]:
    if name_in_torchvision(transform) == "Compose":
        return [step for each in transform.transforms for step in steps_of(each)]
    return [] if transform is None else [transform]


def _plain(value: Any) -> Any:
    return (
        value.tolist()
        if hasattr(value, "tolist")
        else list(value)
        if isinstance(value, (tuple, list))
        else getattr(value, "value", value)
    )


def _crop_padding(crop: Any) -> int:
    sides = set(crop.padding) if isinstance(crop.padding, (list, tuple)) else {crop.padding or 0}
    if (
        len(sides) > 1
        or crop.pad_if_needed
        or (sides != {0} and (crop.fill != 0 or crop.padding_mode != "constant"))
    ):
        raise NoTwin("has a RandomCrop that pads otherwise than evenly with black")
    return int(sides.pop())


def _twins_of_step(step: Any, is_tensor: bool) -> list[Twin]:
    name = name_in_torchvision(step)
    if name == "RandomApply":
        inner = [twin for each in step.transforms for twin in _twins_of_step(each, is_tensor)]
        return [Twin(name, {"transforms": inner, "p": step.p})]
    if name in (*_TO_TENSORS, "ToPureTensor", "RGB"):
        return [Twin("ToFloat", {})] if name == "ToTensor" else []
    if (
        name in ("ToDtype", "ConvertImageDtype")
        and step.dtype is torch.float32
        and getattr(step, "scale", True)
        and is_tensor
    ):
        return [Twin("ToFloat", {})]
    if name not in _ARGUMENTS:
        raise NoTwin(
            f"has the transform {getattr(step, '__name__', type(step).__name__)}, "
            "which has no native twin in that form"
        )
    arguments = {each: _plain(getattr(step, each)) for each in _ARGUMENTS[name]}
    if (
        name in ("Resize", "RandomResizedCrop")
        and is_tensor
        and (not step.antialias or arguments["interpolation"] != "bilinear")
    ):
        raise NoTwin(f"has a {name} of tensors that is not bilinear and antialiased")
    if name == "RandomCrop":
        arguments["padding"] = _crop_padding(step)
    if name == "RandomErasing" and arguments["value"] is None:
        arguments["value"] = "random"
    return [Twin(name, arguments)]


def twins_of(folder: Any) -> list[Twin]:
    twins, is_tensor = [], False
    for step in steps_of(folder.transform):
        twins += _twins_of_step(step, is_tensor)
        is_tensor |= name_in_torchvision(step) in _TO_TENSORS
    if not is_tensor:
        raise NoTwin("has no ToTensor among its transforms")
    return twins


def folder_behind(loader: Any) -> tuple[Any, list[Any]]:
    """The ImageFolder, and the indices of each Subset on the way to it."""
    data, dataset, subsets = torch.utils.data, loader.dataset, []
    while type(dataset) is data.Subset:
        subsets.append(dataset.indices)
        dataset = dataset.dataset
    theirs = sys.modules.get("torchvision.datasets.folder")
    fetch = getattr(type(dataset), "__getitem__", None)
    if (
        not theirs
        or getattr(fetch, "__module__", "") != theirs.__name__
        or hasattr(type(dataset), "__getitems__")
    ):
        raise NoTwin(f"reads {type(dataset).__name__}, and not torchvision's ImageFolder")
    if dataset.loader not in (theirs.default_loader, theirs.pil_loader) or dataset.target_transform:
        raise NoTwin("has an ImageFolder with a loader or a target_transform of its own")
    if loader.collate_fn is not data.default_collate:
        raise NoTwin("has a collate_fn of its own, or makes no batches")
    if type(loader)._get_iterator is not data.DataLoader._get_iterator:
        raise NoTwin(f"is a {type(loader).__name__}, with an iterator of its own")
    return dataset, subsets


def has_twins(loader: Any) -> bool:
    try:
        twins_of(folder_behind(loader)[0])
    except (NoTwin, AttributeError, TypeError):
        return False
    return "stoker" in sys.modules or importlib.util.find_spec("stoker") is not None
