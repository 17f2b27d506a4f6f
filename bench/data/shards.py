"""The work of jpeg.py, from tar shards."""

from pathlib import Path

import stoker
import torch
import webdataset
from harness import THREADS, compare, epochs, pack, race, workspace
from jpeg import write_photos
from jpeg_rivals import BATCH, MEAN, SIZE, STD
from torchvision import transforms
from torchvision.datasets import ImageFolder

SHARDS = 12
CHAIN = [stoker.RandomResizedCrop(SIZE), stoker.RandomHorizontalFlip(), stoker.Normalize(MEAN, STD)]
THEIR_CHAIN = transforms.Compose(
    [
        transforms.RandomResizedCrop(SIZE),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD),
    ]
)


def write_shards(photos: Path, folder: Path) -> str:
    if not folder.exists():
        folder.mkdir()
        samples = ImageFolder(photos).samples
        for shard in range(SHARDS):
            with webdataset.TarWriter(str(folder / f"{shard:02}.tar")) as writer:
                for number, (path, label) in enumerate(samples[shard::SHARDS]):
                    writer.write(
                        {
                            "__key__": f"{shard}-{number}",
                            "jpg": Path(path).read_bytes(),
                            "cls": label,
                        }
                    )
    return f"{folder}/{{00..{SHARDS - 1}}}.tar"


def main() -> None:
    torch.set_num_threads(1)
    with workspace(__doc__) as (root, rounds):
        photos = write_photos(root / "photos", 1920)
        pattern = write_shards(photos, root / "shards")
        options = {"shuffle": True, "threads": THREADS, "transforms": {"image": CHAIN}}
        contenders = {
            name: epochs(stoker.Loader(path, BATCH, cache=root, **options), "image", 2)
            for name, path in [("shards", pattern), ("pack", pack(photos))]
        }
        stream = webdataset.WebDataset(pattern, shardshuffle=SHARDS).shuffle(200).decode("pil")
        stream = stream.to_tuple("jpg", "cls").map_tuple(THEIR_CHAIN, None).batched(BATCH)
        for workers in (2, 3):
            loader = webdataset.WebLoader(
                stream, batch_size=None, num_workers=workers, persistent_workers=True
            )
            contenders[f"webdataset, {workers} workers"] = epochs(loader, 0)
        rates = race(contenders, rounds)
        compare(rates, "shards", "webdataset", 3.5)
        compare(rates, "shards", "pack", 0.9)


if __name__ == "__main__":
    main()
