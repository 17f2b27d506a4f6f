"""Makes the native loader for an ImageFolder, and compares its items with the script's own."""

from __future__ import annotations

import copy
import importlib
import os
from typing import Any

from ..twins import NoTwin, Twin, name_in_torchvision, steps_of, twins_of
from ..wrapping import torch

_ITEMS = 16
_MEAN_LEVELS = 1.0  # Resizing differs from Pillow's by a quarter of a level on average.
_STEADY = (
    "Resize",
    "CenterCrop",
    "ToFloat",
    "Normalize",
    "ToTensor",
    "PILToTensor",
    "ToImage",
    "ToDtype",
    "ConvertImageDtype",
    "ToPureTensor",
)


def _transforms(twins: list[Twin]) -> list[Any]:
    stoker = importlib.import_module("stoker")
    return [
        stoker.RandomApply(_transforms(arguments["transforms"]), arguments["p"])
        if name == "RandomApply"
        else getattr(stoker, name)(**arguments)
        for name, arguments in twins
    ]


def open_native(samples: list[Any], twins: list[Twin], pin_memory: bool) -> Any:
    """A Loader, for its pipeline."""
    stoker = importlib.import_module("stoker")
    if any(type(label) is not int for _, label in samples):
        raise NoTwin("has labels that are not integers")
    files = stoker.sources.ImageList(
        [os.fspath(path) for path, _ in samples], [label for _, label in samples]
    )
    return stoker.Loader(
        files,
        transforms={"image": _transforms(twins)},
        fields=["image", "label"],
        seed=0,
        rank=0,
        world_size=1,
        pin_memory=pin_memory,
    )


def _without_chance(steps: list[Any]) -> list[Any]:
    """The script's own transforms, with a steady one for each that crops at random."""
    theirs = importlib.import_module("torchvision.transforms.v2")
    steady = []
    for step in steps:
        name = name_in_torchvision(step)
        if name == "RandomResizedCrop":
            steady.append(theirs.Resize(step.size, step.interpolation, antialias=True))
        elif name == "RandomCrop":
            steady.append(theirs.CenterCrop(step.size))
        elif name in _STEADY:
            steady.append(step)
    return steady


def _require_same(path: str, theirs: Any, ours: dict[str, Any], level: float | None) -> None:
    image, label = torch.utils.data.default_collate([theirs])
    own, name = ours["image"], os.path.basename(path)
    if (type(image), image.dtype, image[0].shape, int(label)) != (
        type(own),
        own.dtype,
        own.shape,
        int(ours["label"]),
    ):
        raise NoTwin(f"gives {name} another shape, type or label than the native loader does")
    if (
        level is not None
        and (levels := float((image[0].float() - own).abs().mean()) / level) > _MEAN_LEVELS
    ):
        raise NoTwin(
            f"gives {name} pixels that differ from the native loader's by {levels:.1f} levels"
        )


def _one_level(twins: list[Twin]) -> float:
    level = 1 / 255 if any(name == "ToFloat" for name, _ in twins) else 1.0
    for name, arguments in twins:
        level /= (
            float(torch.as_tensor(arguments["std"], device="cpu").abs().min())
            if name == "Normalize"
            else 1
        )
    return level


def check_items(folder: Any, twins: list[Twin]) -> None:
    """Pixels are compared without the random transforms, and shapes and types with them."""
    stoker = importlib.import_module("stoker")
    own, steady = copy.copy(folder), copy.copy(folder)
    own.samples = steady.samples = folder.samples[:: max(len(folder.samples) // _ITEMS, 1)][:_ITEMS]
    compose = importlib.import_module("torchvision.transforms").Compose
    steady.transform = compose(_without_chance(steps_of(folder.transform)))
    files = stoker.sources.ImageList(
        [os.fspath(path) for path, _ in own.samples], [label for _, label in own.samples]
    )
    with stoker._generators.restored_afterwards():
        for theirs, chain, level in (
            (own, twins, None),
            (steady, twins_of(steady), _one_level(twins)),
        ):
            ours = stoker.Dataset(files, transforms={"image": _transforms(chain)})
            for index, path in enumerate(files.paths):
                _require_same(path, theirs[index], ours[index], level)
