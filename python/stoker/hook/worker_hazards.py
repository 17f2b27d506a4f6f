"""Reasons not to change a loader's workers, found by reading its code and never by running it."""

from __future__ import annotations

import multiprocessing
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from .worker_info import assumes_a_worker
from .worker_init import only_seeds_or_waits

_MOST_PARTS = 200
_MOST_MEMBERS = 32  # Of one list, such as a ConcatDataset's or a Compose's.
# Forked copies of these share one position or one connection.
_HANDLES = {
    "_io.BufferedRandom", "_io.BufferedReader", "_io.FileIO", "_io.TextIOWrapper", "gzip.GzipFile",
    "zipfile.ZipFile", "tarfile.TarFile", "sqlite3.Connection", "socket.socket",
    "h5py._hl.files.File", "h5py._hl.dataset.Dataset", "requests.sessions.Session",
}  # fmt: skip
_GENERATORS = {
    "random.Random", "numpy.random._generator.Generator", "numpy.random.mtrand.RandomState",
    "torch._C.Generator",
}  # fmt: skip


def hazard_of_workers(loader: Any, count: int) -> str | None:
    before = loader.num_workers
    if count == before:
        return None
    torch = sys.modules["torch"]
    parts = _parts_of(loader)
    names = _names_used_by(parts)
    if isinstance(loader.dataset, torch.utils.data.IterableDataset) and max(count, before) > 1:
        if not {"get_worker_info", "num_workers"} <= names:
            return (
                "reads an IterableDataset that does not shard by get_worker_info(), "
                "so each worker would repeat the data"
            )
    if count == 0:
        set_up = loader.worker_init_fn
        if set_up and ("get_worker_info" in names or not only_seeds_or_waits(set_up)):
            return "sets its workers up in a worker_init_fn"
        asking = [each for each in _functions_of(parts) if _asks_for_its_worker(each)]
        if any(map(assumes_a_worker, asking)):
            return "relies on get_worker_info(), which gives None without workers"
        return None
    if before > 1:
        return None
    used = [value for part in parts for name, value in _attributes(part) if name in names]
    used += [value for function in _functions_of(parts) for value in _globals_of(function)]
    kinds = {f"{type(value).__module__}.{type(value).__qualname__}" for value in used}
    if not loader.worker_init_fn and "get_worker_info" not in names:
        if kinds & _HANDLES:
            return "holds an open file or connection, which workers cannot share"
        if kinds & _GENERATORS:
            return "has a random generator of its own, whose draws each worker would repeat"
    if before > 0:
        return None
    if _uses_gpu(torch, parts, used):
        return "uses the GPU while loading, which a forked worker cannot"
    if multiprocessing.current_process().daemon:
        return "is in a daemon process, which cannot have workers"
    method = multiprocessing.get_start_method(allow_none=True)
    if (method or multiprocessing.get_all_start_methods()[0]) != "fork":
        return _hazard_of_spawning(parts)
    return None


def hazard_of_persisting(loader: Any) -> str | None:
    if loader.persistent_workers:
        return None
    for part in _parts_of(loader):
        if any("set_epoch" in vars(kind) for kind in type(part).__mro__):
            return "has a data set with set_epoch(), whose calls persistent workers would not see"
    return None


def _uses_gpu(torch: Any, parts: list[Any], used: list[Any]) -> bool:
    """Libraries name CUDA for callers that want it, so only the user's own code counts."""
    own = [each for each in _functions_of(parts) if "-packages/" not in each.__code__.co_filename]
    devices = [each.device for each in used if issubclass(type(each), torch.Tensor)]
    devices += [each for each in used if type(each) in (torch.device, str)]
    names = set().union(*(_names_in(each.__code__) for each in own))
    return "cuda" in names or any(str(each).partition(":")[0] == "cuda" for each in devices)


def _hazard_of_spawning(parts: list[Any]) -> str | None:
    for part in parts:
        if "<" in (part if type(part) is FunctionType else type(part)).__qualname__:
            return "holds a lambda or a local class, which cannot be sent to a spawned worker"
    script = getattr(sys.modules["__main__"], "__file__", None)
    if script and script.endswith(".py"):
        with open(script, "rb") as source:
            if b"__main__" not in source.read():
                return (
                    "is in a script with no __main__ guard, which a spawned worker would run again"
                )
    return None


def _attributes(part: Any) -> Iterator[tuple[str, Any]]:
    try:
        attributes = object.__getattribute__(part, "__dict__")
    except AttributeError:
        return
    for name, value in list(attributes.items()):
        for member in value[:_MOST_MEMBERS] if type(value) in (list, tuple) else [value]:
            yield name, member


def _parts_of(loader: Any) -> list[Any]:
    """The data set, the collate function, and the data sets and transforms that they hold."""
    parts = [loader.dataset, loader.collate_fn]
    for part in parts:
        for _, value in _attributes(part):
            is_dataset = any(kind.__name__.endswith("Dataset") for kind in type(value).__mro__)
            is_data = type(value).__module__.startswith(("h5py", "pyarrow"))
            is_part = not is_data and (is_dataset or (callable(value) and type(value) is not type))
            if is_part and len(parts) < _MOST_PARTS and all(value is not each for each in parts):
                parts.append(value)
    return parts


def _functions_of(parts: list[Any]) -> list[FunctionType]:
    """Those that may run while loading, and those that they call by name."""
    functions = [part for part in parts if type(part) is FunctionType]
    for kind in {kind for part in parts for kind in type(part).__mro__}:
        functions += [
            value
            for name, value in vars(kind).items()
            if type(value) is FunctionType and name != "__init__"
        ]
    functions += [
        value for each in functions for value in _globals_of(each) if type(value) is FunctionType
    ]
    # PyTorch's own name every device, and ask for the worker only to place a batch.
    return [
        each
        for each in functions
        if not str(each.__module__).startswith("torch.") or each.__name__ == "__getitem__"
    ]


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner, {"cuda"} & set(code.co_consts))


def _asks_for_its_worker(function: FunctionType) -> bool:
    return "get_worker_info" in _names_in(function.__code__)


def _globals_of(function: FunctionType) -> list[Any]:
    return [function.__globals__.get(name) for name in _names_in(function.__code__)]


def _names_used_by(parts: list[Any]) -> set[str]:
    return set().union(*(_names_in(function.__code__) for function in _functions_of(parts)))
