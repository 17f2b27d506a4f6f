"""JPEGs of 500x375 to normalised 224x224 crops. See install-competitors for the other loaders."""

import contextlib
import random
from importlib.resources import files
from pathlib import Path

import jpeg_rivals as rivals
import stoker
import torch
from harness import THREADS, compare, epochs, pack, race, workspace
from PIL import Image

PHOTOS = ["astronaut.png", "coffee.png", "ihc.png", "motorcycle_left.png", "hubble_deep_field.jpg"]


def write_photos(folder: Path, count: int) -> Path:
    if folder.exists():
        return folder
    chooser = random.Random(0)
    for name in PHOTOS:
        photo = Image.open(files("skimage") / "data" / name).convert("RGB")
        (folder / name).mkdir(parents=True)
        for number in range(count // len(PHOTOS)):
            left = chooser.randrange(photo.width - rivals.WIDTH)
            top = chooser.randrange(photo.height - rivals.HEIGHT)
            part = photo.crop((left, top, left + rivals.WIDTH, top + rivals.HEIGHT))
            part.save(folder / name / f"{number}.jpg", quality=90)
    return folder


def main() -> None:
    torch.set_num_threads(1)
    with workspace(__doc__) as (root, rounds):
        folder = write_photos(root / "photos", 1920)
        chain = [
            stoker.RandomResizedCrop(rivals.SIZE),
            stoker.RandomHorizontalFlip(),
            stoker.Normalize(rivals.MEAN, rivals.STD),
        ]
        options = {"shuffle": True, "threads": THREADS, "transforms": {"image": chain}}
        contenders = {
            name: epochs(stoker.Loader(path, rivals.BATCH, **options), "image")
            for name, path in [("pack", pack(folder)), ("loose", folder)]
        }
        for workers in (2, 3):
            contenders[f"ImageFolder, {workers} workers"] = rivals.image_folder(folder, workers)
        others = {
            "DALI": rivals.dali,
            "SPDL": rivals.spdl,
            "FFCV": rivals.ffcv,
            "mlx-data": rivals.mlx_data,
        }
        for name, make in others.items():
            with contextlib.suppress(ModuleNotFoundError):
                contenders[name] = make(folder)
        rates = race(contenders, rounds)
        goals = {"ImageFolder": 3.5, "DALI": 2, "SPDL": 1, "FFCV": None, "mlx-data": None}
        for name, goal in goals.items():
            compare(rates, "pack", name, goal)


if __name__ == "__main__":
    main()
