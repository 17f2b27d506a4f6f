"""Trains one network twice, through a DataLoader and through stoker.Loader, and compares them.

    python examples/train_from_pack.py [--data DIR]

DIR has the folders train and val, each with a folder for each class. Without it, the task is to
tell which of ten photos a patch was cut from, scored on parts of them that it has not seen.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import stoker
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

PHOTOS = (
    "astronaut.png brick.png camera.png chelsea.png coffee.png grass.png gravel.png ihc.png "
    "motorcycle_left.png rocket.jpg"
).split()
SIZE = 32
BATCH = 64
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def cut_patches(root):
    chooser = random.Random(0)
    for name in PHOTOS:
        photo = Image.open(files("skimage") / "data" / name).convert("RGB").resize((640, 480))
        for number in range(500):
            split, strips = ("train", (0, 1, 3, 4, 6, 7)) if number < 400 else ("val", (2, 5))
            left, top = 80 * chooser.choice(strips) + chooser.randrange(16), chooser.randrange(416)
            folder = root / split / Path(name).stem
            folder.mkdir(parents=True, exist_ok=True)
            photo.crop((left, top, left + 64, top + 64)).save(folder / f"{number}.jpg")


def recipe(library, to_float, training):
    """Stoker's transforms take the same arguments as torchvision's."""
    normalised = [to_float, library.Normalize(MEAN, STD)]
    if not training:
        return [library.Resize(SIZE * 5 // 4), library.CenterCrop(SIZE), *normalised]
    moved = [library.RandomResizedCrop(SIZE, (0.3, 1)), library.RandomHorizontalFlip()]
    return [*moved, library.RandAugment(1, 5), *normalised, library.RandomErasing(0.25)]


def through_dataloader(folder, training):
    chain = transforms.Compose(recipe(transforms, transforms.ToTensor(), training))
    dataset = ImageFolder(folder, chain)
    return DataLoader(dataset, BATCH, shuffle=training, num_workers=1, persistent_workers=True)


def through_stoker(pack, training, seed):
    return stoker.Loader(
        pack,
        BATCH,
        shuffle=training,
        seed=seed,
        transforms={"image": recipe(stoker, stoker.ToFloat(), training)},
        callback=lambda batch: (batch["image"], batch["label"]),
    )


def network(classes):
    layers = []
    for inputs, outputs in [(3, 16), (16, 32), (32, 64)]:
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def train_and_score(model, train, val, epochs):
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs * len(train))
    for _ in range(epochs):
        for images, labels in train:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            schedule.step()
    model.eval()
    with torch.no_grad():
        right = torch.cat([model(images).argmax(1) == labels for images, labels in val])
    return right.float().mean().item()


def compare(data, scratch, options):
    packs = {split: scratch / f"{split}.pack" for split in ("train", "val")}
    for split, pack in packs.items():
        program = Path(sys.executable).with_name("stoker")
        subprocess.run([program, "data", "pack", data / split, "-o", pack], check=True)
    for seed in range(options.seeds):
        ours = [through_stoker(packs[split], split == "train", seed) for split in packs]
        theirs = [through_dataloader(data / split, split == "train") for split in packs]
        for name, loaders in [("DataLoader", theirs), ("stoker.Loader", ours)]:
            torch.manual_seed(seed)
            start = time.perf_counter()
            accuracy = train_and_score(network(len(ours[0].classes)), *loaders, options.epochs)
            print(f"{name}, seed {seed}: {accuracy:.1%} right, {time.perf_counter() - start:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        if not options.data:
            cut_patches(Path(scratch))
        compare(options.data or Path(scratch), Path(scratch), options)


if __name__ == "__main__":
    main()
