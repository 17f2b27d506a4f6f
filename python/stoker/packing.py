"""Runs a Python data set's preprocessing once, and stores the results as a pack."""

import contextlib
import functools
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stoker import _generators, _native
from stoker._checks import seed_bits, whole_number
from stoker._items import Value, to_values
from stoker._native import Error
from stoker._probe import Fetch, probe
from stoker._source import Path

_POLL_SECONDS = 0.05


def pack(
    dataset: Any,
    path: Path,
    workers: int = 0,
    *,
    allow_random: bool = False,
    names: Sequence[str] | None = None,
    codec: str | Mapping[str, str] = "none",
    shuffle: bool = False,
    copies: int = 1,
    seed: int = 0,
) -> None:
    """Stores every item of a map-style data set. Called again, it resumes.

    Processes that call it with the same arguments share the work, and all return when it is done.

    Args:
        dataset: Its items are dicts or tuples of tensors, arrays, numbers, text or PIL images.
        workers: Forked processes that fetch items; with 0, this process does.
        allow_random: Pack even if an item differs from one fetch to the next.
        names: The fields' names, where items are tuples; by default "0", "1" and so on.
        codec: "none", "lz4" or "zstd", for all fields or by field.
        shuffle, copies, seed: Store the items in random order, in as many orders as `copies`.
    """
    workers = whole_number("workers", workers, 0, 1024)
    if not hasattr(dataset, "__len__") or not hasattr(dataset, "__getitem__"):
        raise TypeError("stoker.pack needs a map-style data set, with __len__ and __getitem__")
    if len(dataset) == 0:
        raise Error("the data set is empty")
    fetch = functools.partial(_fetch, dataset, names)
    classes = getattr(dataset, "classes", None)
    by_field = [] if isinstance(codec, str) else [f"{name}={one}" for name, one in codec.items()]
    with _generators.restored_afterwards():
        found = probe(fetch, len(dataset), allow_random)
        settings = {
            "samples": len(dataset),
            "kinds": found.kinds,
            "bytes_per_sample": found.bytes_per_sample,
            "fingerprint": found.fingerprint,
            "classes": [str(name) for name in classes] if isinstance(classes, list) else [],
            "codecs": [codec] if isinstance(codec, str) else by_field,
            "shuffle": bool(shuffle),
            "copies": whole_number("copies", copies, 1, 1000),
            "seed": seed_bits(seed),
        }
        packer = _native.Packer(os.fsencode(path), settings)
        if packer.is_finished() and _native.launcher_rank() == 0:
            warnings.warn(
                f"stoker: {os.fspath(path)} exists already and is kept, since the few items tried "
                "are as they were; if others have changed, remove it and pack again",
                stacklevel=2,
            )
        _fill(_ShardFiller(packer, fetch, found.kinds, seed), len(dataset) * copies, workers)
    packer.finish()


def _fetch(dataset: Any, names: Sequence[str] | None, index: int) -> dict[str, Value]:
    try:
        return to_values(dataset[index], names)
    except Error as error:
        raise Error(f"item {index}: {error}") from error
    except Exception as error:
        raise Error(f"item {index}: {type(error).__name__}: {error}") from error


class _ShardFiller:
    def __init__(
        self, packer: _native.Packer, fetch: Fetch, kinds: dict[str, str], seed: int
    ) -> None:
        self.packer = packer
        self._fetch = fetch
        self._kinds = kinds
        self._seed = seed

    def fill(self, on_item: Callable[[], None]) -> None:
        """Waits for shards that others are writing, and takes them over if those die."""
        while shards := self.packer.unwritten():
            for shard in shards:
                if claim := self.packer.claim(shard):
                    # Forked workers would otherwise all draw the same numbers.
                    _generators.seed_all(hash((self._seed, shard)) % 2**63)
                    self._write(claim, on_item)
            time.sleep(_POLL_SECONDS)

    def _write(self, claim: _native.Claim, on_item: Callable[[], None]) -> None:
        try:
            for index in claim.samples():
                values = self._fetch(index)
                kinds = {name: value.kind for name, value in values.items()}
                if kinds != self._kinds:
                    raise Error(f"item {index} has the fields {kinds}, and others {self._kinds}")
                claim.add([values[name] for name in self._kinds])
                on_item()
            claim.commit()
        finally:
            claim.release()  # A traceback could keep it, and its lock, for long.


def _fill(filler: _ShardFiller, total: int, workers: int) -> None:
    progress = _native.Progress("packed", "item", total, _native.launcher_rank() == 0)
    progress.add_found_done(total - sum(filler.packer.unwritten().values()))
    if workers == 0:
        return filler.fill(lambda: progress.add(1))

    # A fork lets any data set work, be it picklable or not, and needs no main guard.
    context = multiprocessing.get_context("fork")
    counts = context.RawArray("Q", workers)
    running = {}
    try:
        for number in range(workers):
            receiver, sender = context.Pipe(duplex=False)
            arguments = (filler, counts, number, sender, os.getpid())
            process = context.Process(target=_work, args=arguments)
            process.start()
            sender.close()
            running[receiver] = process
        shown = 0
        while running:
            multiprocessing.connection.wait(list(running), timeout=_POLL_SECONDS)
            for receiver, process in list(running.items()):
                if receiver.poll() or not process.is_alive():
                    _collect(receiver, running.pop(receiver))
            done = sum(counts)
            progress.add(done - shown)
            shown = done
    finally:
        for process in running.values():
            process.kill()
            process.join()


def _collect(receiver: Any, process: Any) -> None:
    failure = ""
    with receiver, contextlib.suppress(EOFError):
        failure = receiver.recv() if receiver.poll() else ""
    process.join()
    if failure:
        raise Error(failure)
    if process.exitcode != 0:
        raise Error(f"a worker died with status {process.exitcode}; call again to resume")


def _work(filler: _ShardFiller, counts: Any, number: int, sender: Any, parent: int) -> None:
    def on_item() -> None:
        counts[number] += 1
        if os.getppid() != parent:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent takes Ctrl-C, and ends the workers.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # Its thread pool does not survive a fork.
    try:
        filler.fill(on_item)
    except Exception as error:
        sender.send(f"{error}\n\nIn the worker:\n{traceback.format_exc()}")
