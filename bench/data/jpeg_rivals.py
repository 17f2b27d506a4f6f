"""Other loaders, each set up for the same work: random resized crop, flip, normalise to float32.

Each function takes class folders, and returns something that loads one epoch.
"""

import itertools
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import THREADS, Contender, epochs
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

BATCH = 64
SIZE = 224
WIDTH, HEIGHT = 500, 375
SCALE, RATIO = (0.08, 1.0), (3 / 4, 4 / 3)
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def image_folder(folder: Path, workers: int) -> Contender:
    steps = [transforms.RandomResizedCrop(SIZE), transforms.RandomHorizontalFlip()]
    chain = transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    dataset = ImageFolder(folder, chain)
    return epochs(DataLoader(dataset, BATCH, True, num_workers=workers, persistent_workers=True), 0)


def dali(folder: Path) -> Contender:
    from nvidia.dali import fn, pipeline_def, types

    @pipeline_def(batch_size=BATCH, num_threads=THREADS, device_id=None)
    def define() -> Any:
        files, labels = fn.readers.file(file_root=str(folder), random_shuffle=True, name="files")
        images = fn.decoders.image_random_crop(files, random_area=SCALE, random_aspect_ratio=RATIO)
        images = fn.resize(images, size=(SIZE, SIZE))
        settings = {"mean": list(255 * MEAN), "std": list(255 * STD), "dtype": types.FLOAT}
        return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **settings), labels

    pipeline = define()
    pipeline.build()
    batches = pipeline.epoch_size("files") // BATCH
    return lambda: sum(len(pipeline.run()[0]) for _ in range(batches))


def normalize(images: torch.Tensor) -> torch.Tensor:
    scale, shift = (torch.tensor(v).float().view(3, 1, 1) for v in (1 / 255 / STD, -MEAN / STD))
    return images.permute(0, 3, 1, 2).contiguous().float().mul_(scale).add_(shift)


def spdl(folder: Path) -> Contender:
    from spdl import io
    from spdl.pipeline import PipelineBuilder

    paths = [path for path, _ in ImageFolder(folder).samples]
    shape = torch.empty(3, HEIGHT, WIDTH)
    # Drawn beforehand, so that the drawing does not hold the GIL.
    draw = transforms.RandomResizedCrop.get_params
    boxes = itertools.cycle([draw(shape, SCALE, RATIO) for _ in range(10_000)])

    def decode(path: str) -> Any:
        top, left, height, width = next(boxes)
        steps = f"crop={width}:{height}:{left}:{top},scale={SIZE}:{SIZE}:flags=bilinear,"
        steps += random.choice(["hflip,", ""]) + "format=rgb24"
        return io.decode_packets(io.demux_image(path), filter_desc=steps)

    def epoch() -> float:
        builder = PipelineBuilder().add_source(random.sample(paths, len(paths)))
        builder = builder.pipe(decode, concurrency=THREADS).aggregate(BATCH)
        builder = builder.pipe(lambda frames: normalize(io.to_torch(io.convert_frames(frames))))
        pipeline = builder.add_sink(2).build(num_threads=THREADS + 1)
        with pipeline.auto_stop():
            return sum(map(len, pipeline))

    return epoch


def mlx_data(folder: Path) -> Contender:
    from mlx.data import buffer_from_vector

    samples = ImageFolder(folder).samples
    files = buffer_from_vector([{"image": path.encode(), "label": n} for path, n in samples])

    def epoch() -> float:
        stream = files.shuffle().to_stream().load_image("image")
        stream = stream.image_random_area_crop("image", SCALE, RATIO)
        stream = stream.image_resize("image", SIZE, SIZE).image_random_h_flip("image", 0.5)
        batches = stream.batch(BATCH).prefetch(4, THREADS)
        return sum(len(normalize(torch.from_numpy(batch["image"]))) for batch in batches)

    return epoch


def ffcv(folder: Path) -> Contender:
    from ffcv import fields
    from ffcv import transforms as steps
    from ffcv.fields.decoders import RandomResizedCropRGBImageDecoder
    from ffcv.loader import Loader, OrderOption
    from ffcv.writer import DatasetWriter

    path = folder.with_suffix(".beton")
    if not path.exists():
        kinds = {"image": fields.RGBImageField(write_mode="jpg"), "label": fields.IntField()}
        DatasetWriter(str(path), kinds, num_workers=THREADS).from_indexed_dataset(
            ImageFolder(folder)
        )
    chain = [
        RandomResizedCropRGBImageDecoder((SIZE, SIZE)),
        steps.RandomHorizontalFlip(),
        steps.NormalizeImage(255 * MEAN, 255 * STD, np.float32),
        steps.ToTensor(),
    ]
    options = {"num_workers": THREADS, "order": OrderOption.RANDOM, "pipelines": {"image": chain}}
    return epochs(Loader(str(path), BATCH, **options), 0)
