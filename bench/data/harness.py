"""What the data benchmarks share: contenders take turns, and ratios are taken round by round."""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

STOKER = Path(sys.executable).with_name("stoker")
THREADS = 2

# Does some work and returns how much: samples, or bytes.
Contender = Callable[[], float]


@contextlib.contextmanager
def workspace(description: str | None, rounds: int = 7) -> Iterator[tuple[Path, int]]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--data", type=Path, help="keep the generated data here, and reuse it")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    with tempfile.TemporaryDirectory(prefix="stoker-bench-") as scratch:
        yield options.data or Path(scratch), options.rounds


def pack(source: Path, *options: str) -> Path:
    path = source.with_suffix(".pack")
    command = [STOKER, "data", "pack", source, "-o", path, *options]
    subprocess.run(command, check=True, capture_output=True)
    return path


def evict(folder: Path) -> None:
    """Takes these files, and no others, out of the page cache."""
    for path in folder.iterdir():
        with open(path, "rb") as file:
            os.fdatasync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def epochs(loader: Iterable[Any], field: Any, count: int = 1) -> Contender:
    return lambda: sum(len(batch[field]) for _ in range(count) for batch in loader)


def race(
    contenders: dict[str, Contender], rounds: int, before: Callable[[], object] = list
) -> dict[str, list[float]]:
    """Each one's rate in each round, after one round to warm up."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            before()
            time.sleep(0.2)  # The one before may still be prefetching.
            start = time.perf_counter()
            done = contender()
            rates[name].append(done / (time.perf_counter() - start))
            assert done > 0, f"{name} loaded nothing"
    for name, values in rates.items():
        del values[0]
        print(f"{name:44} {spread(values, ',.0f')}", flush=True)
    return rates


def spread(values: list[float], form: str = ".2f") -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def compare(rates: dict[str, list[float]], ours: str, theirs: str, goal: float | None) -> None:
    """Against the best of the contenders whose names start with `theirs`."""
    rivals = [name for name in rates if name.startswith(theirs)]
    if not rivals:
        return print(f"{ours} / {theirs}: not measured, since that is not installed")
    best = max(rivals, key=lambda name: statistics.median(rates[name]))
    ratios = [a / b for a, b in zip(rates[ours], rates[best], strict=True)]
    verdict = "met" if statistics.median(ratios) >= (goal or 0) else "NOT MET"
    print(f"{ours} / {best}: {spread(ratios)}" + (f"; goal {goal}, {verdict}" if goal else ""))
