"""Time and peak memory of packing, and the time to open the pack, as a data set grows.

To spare the disk, the files are hard links to 1,000 different samples.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import stoker
from harness import STOKER, evict, spread, workspace
from speech_files import write_sample

DIFFERENT = 1000


def short_speech(stem: Path, random: np.random.Generator) -> None:
    write_sample(stem, int(random.integers(10, 41)), random)


def small_array(stem: Path, random: np.random.Generator) -> None:
    np.save(stem, random.standard_normal(64, np.float32))


def grow(folder: Path, count: int, write: Callable[[Path, np.random.Generator], None]) -> None:
    first = folder / "00000"
    if not first.exists():
        first.mkdir(parents=True)
        random = np.random.default_rng(0)
        for number in range(DIFFERENT):
            write(first / f"{number:04}", random)
    names = os.listdir(first)
    for part in range(len(os.listdir(folder)), count // DIFFERENT):
        os.mkdir(f"{folder}/{part:05}")
        for name in names:
            os.link(f"{first}/{name}", f"{folder}/{part:05}/{name}")


def pack_once(folder: Path, packed: Path) -> tuple[float, float]:
    """Seconds, and the most memory held in MB."""
    shutil.rmtree(packed, ignore_errors=True)
    # A child's peak starts at its parent's size, so a small program must be that parent.
    command = ["time", "-f", "%e %M", STOKER, "data", "pack", folder, "-o", packed]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds, kilobytes = done.stderr.split()[-2:]
    return float(seconds), int(kilobytes) * 1024 / 1e6


def open_once(packed: Path) -> tuple[float, float]:
    """Milliseconds, cold, until the loader exists and until it gives a shuffled batch."""
    evict(packed)
    start = time.perf_counter()
    loader = stoker.Loader(packed, 32, shuffle=True, framework="numpy")
    opened = time.perf_counter()
    next(iter(loader))
    return 1000 * (opened - start), 1000 * (time.perf_counter() - start)


def main() -> None:
    with workspace(__doc__, rounds=3) as (root, rounds):
        for write, largest in [(short_speech, 300_000), (small_array, 3_000_000)]:
            for count in (largest // 10, largest):
                folder, packed = root / f"{write.__name__}-{count}", root / "scale.pack"
                grow(folder, count, write)
                runs = [(*pack_once(folder, packed), *open_once(packed)) for _ in range(rounds)]
                seconds, memory, opening, first = map(list, zip(*runs, strict=True))
                print(
                    f"{count:,} of {write.__name__}: {spread(seconds, '.1f')} s, "
                    f"{spread([1e6 * one / count for one in seconds], '.1f')} µs each, "
                    f"at most {max(memory):.0f} MB; opens in {spread(opening, '.1f')} ms, "
                    f"first batch in {spread(first, '.0f')} ms",
                    flush=True,
                )
                shutil.rmtree(packed)


if __name__ == "__main__":
    main()
