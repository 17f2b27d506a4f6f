"""JPEGs of 500x375: crop to 224, flip, RandAugment, normalise and erase. DALI is a competitor."""

import contextlib
from pathlib import Path
from typing import Any

import stoker
import torch
from harness import THREADS, Contender, compare, epochs, pack, race, workspace
from jpeg import write_photos
from jpeg_rivals import BATCH, MEAN, RATIO, SCALE, SIZE, STD
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder
from torchvision.io import decode_image
from torchvision.transforms import v2


def recipe(library: Any, *to_float: Any) -> list[Any]:
    moves = [library.RandomResizedCrop(SIZE), library.RandomHorizontalFlip(), library.RandAugment()]
    return [*moves, *to_float, library.Normalize(list(MEAN), list(STD)), library.RandomErasing()]


def dali(folder: Path) -> Contender:
    from nvidia.dali import fn, pipeline_def, types
    from nvidia.dali.auto_aug import rand_augment

    @pipeline_def(batch_size=BATCH, num_threads=THREADS, device_id=None, enable_conditionals=True)
    def define() -> Any:
        files, labels = fn.readers.file(file_root=str(folder), random_shuffle=True, name="files")
        images = fn.decoders.image_random_crop(files, random_area=SCALE, random_aspect_ratio=RATIO)
        images = fn.resize(images, size=(SIZE, SIZE))
        images = rand_augment.rand_augment(images, n=2, m=9, interp_type=types.INTERP_NN)
        settings = {"mean": list(255 * MEAN), "std": list(255 * STD), "dtype": types.FLOAT}
        images = fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **settings)
        if fn.random.coin_flip(dtype=types.BOOL):
            anchor, shape = (
                fn.random.uniform(range=bounds, shape=2) for bounds in ((0, 0.4), (0.15, 0.6))
            )
            images = fn.erase(images, anchor=anchor, shape=shape, normalized=True)
        return images, labels

    pipeline = define()
    pipeline.build()
    batches = pipeline.epoch_size("files") // BATCH
    return lambda: sum(len(pipeline.run()[0]) for _ in range(batches))


def main() -> None:
    torch.set_num_threads(1)
    with workspace(__doc__) as (root, rounds):
        folder = write_photos(root / "photos", 1920)
        ours = stoker.Loader(
            pack(folder), BATCH, shuffle=True, threads=THREADS, transforms={"image": recipe(stoker)}
        )
        contenders = {"Stoker": epochs(ours, "image")}
        datasets = {
            "Pillow": ImageFolder(
                folder, transforms.Compose(recipe(transforms, transforms.ToTensor()))
            ),
            "v2 on tensors": ImageFolder(
                folder,
                v2.Compose(recipe(v2, v2.ToDtype(torch.float32, scale=True))),
                loader=decode_image,
            ),
        }
        for name, dataset in datasets.items():
            for workers in (2, 3):
                loader = DataLoader(
                    dataset, BATCH, True, num_workers=workers, persistent_workers=True
                )
                contenders[f"torchvision, {name}, {workers} workers"] = epochs(loader, 0)
        with contextlib.suppress(ModuleNotFoundError):
            contenders["DALI"] = dali(folder)
        rates = race(contenders, rounds)
        compare(rates, "Stoker", "torchvision", 3.5)
        compare(rates, "Stoker", "DALI", 1)


if __name__ == "__main__":
    main()
