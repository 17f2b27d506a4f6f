"""Small data sets, and the `stoker data` command as a user runs it."""

import hashlib
import io
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import soundfile
import stoker
import webdataset
from PIL import Image
from support.jobs import STOKER

HOP = 160


def run_data(*words, status=0, **options):
    command = [STOKER, "data", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    return done


def refusal(*words):
    return run_data(*words, status=2).stderr


def packed(source, *options):
    path = source.with_name(source.name + ".pack")
    run_data("pack", source, "-o", path, *options)
    return path


def description(pack):
    return json.loads((pack / "stoker-pack.json").read_text())


def shards(pack):
    return [pack / shard["file"] for shard in description(pack)["shards"]]


def items(path, **options):
    return list(stoker.Dataset(path, framework="numpy", **options))


def batches(path, batch_size, **options):
    return stoker.Loader(path, batch_size, framework="numpy", **options)


def column(loader, field="id"):
    return [value for batch in loader for value in np.asarray(batch[field]).tolist()]


def run_python(text, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(text), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def digest(folder):
    """Changes if anything under `folder` does."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [
        (path, path.stat().st_mtime_ns, hashlib.sha1(path.read_bytes()).digest()) for path in files
    ]


def place(folder, name):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def speech_sample(number):
    random = np.random.default_rng(number)
    frames = int(random.integers(10, 40))
    return {
        "audio": random.integers(-30000, 30000, frames * HOP, dtype=np.int16),
        "mel": random.standard_normal((8, frames), dtype=np.float32),
        "tokens": random.integers(1, 100, random.integers(1, 9)),
        "id": np.array(number),
    }


def write_speech(folder, count, save=np.savez):
    for number in range(count):
        arrays = speech_sample(number)
        soundfile.write(place(folder, f"{number:04}.wav"), arrays.pop("audio"), 16000)
        save(folder / f"{number:04}.npz", **arrays)
    return folder


def photo(seed, width=90, height=70):
    """Smooth colour with some grain, as photos have."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (6, 8, 3), dtype=np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.BICUBIC))
    grain = random.integers(-20, 20, smooth.shape)
    return Image.fromarray((smooth + grain).clip(0, 255).astype(np.uint8))


def planes(image):
    return np.asarray(image.convert("RGB")).transpose(2, 0, 1)


def mean_error(got, expected):
    assert got.shape == expected.shape
    return np.abs(got.astype(float) - expected).mean()


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


def corpus_files(kind):
    beside = Path(__file__).resolve().parents[3] / "shared" / "corpus"
    return sorted(Path(os.environ.get("STOKER_CORPUS", beside)).glob(f"{kind}/*"))


def repeated(folder, *names, times):
    header = ",".join(name.partition(".")[0] for name in names)
    (folder / "list.csv").write_text(header + "\n" + (",".join(names) + "\n") * times)
    return folder / "list.csv"


def encoded(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def write_shards(folder, count, each, suffix="tar", key="{:05}", **options):
    """By webdataset. Sample n has the label n, and a photo of its own."""
    for first in range(0, count, each):
        with webdataset.TarWriter(
            str(place(folder, f"part-{first // each:03}.{suffix}")), **options
        ) as shard:
            for n in range(first, min(first + each, count)):
                shard.write(
                    {
                        "__key__": key.format(n),
                        "jpg": encoded(photo(n)),
                        "cls": n,
                        "txt": f"n° {n}",
                        "json": {"n": n},
                        "mel.npy": np.full((2, 3), n),
                    }
                )
    return str(folder / f"part-*.{suffix}")


def distance_between(first, second):
    """Kolmogorov and Smirnov's, in units of what chance passes once in 10,000 times."""
    grid = np.union1d(first, second)
    shares = [np.searchsorted(np.sort(each), grid, "right") / len(each) for each in (first, second)]
    return np.abs(shares[0] - shares[1]).max() / (2.23 * np.sqrt(1 / len(first) + 1 / len(second)))
