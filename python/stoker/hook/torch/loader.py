"""DataLoader: settings, iterator start and teardown, and batches."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.configuration import note_workers_setting
from ..core.data_folder import data_folder
from ..core.ending import on_removal
from ..core.guard import give_up, guarded, hide_this_frame
from ..core.imports import when_imported
from ..core.padding import Schedule
from ..core.places import calling_place
from ..core.wrapping import replace
from . import order as torch_order
from .batches import as_plain_tensors, measure_padding, nested_column, tensors_in
from .device import timer
from .fetch_turns import turns
from .keepers import keepers
from .length import batches_per_epoch
from .model import models
from .twins import has_twins
from .wrapping import is_tracing, observe, observed, torch

_MOST_LOADERS = 1000

_created_at: dict[int, dict[str, Any]] = {}
_loader_ids: dict[tuple[Any, ...], int] = {}
_batch_described: set[int] = set()
_is_grad_enabled = torch.is_grad_enabled
_padding = Schedule()


def install() -> None:
    loading = torch.utils.data.dataloader
    observe(loading.DataLoader, "__init__", _remember_creation)
    observe(loading.DataLoader, "__iter__", _before_start, _after_start)
    replace(loading._BaseDataLoaderIter, "__next__", _timing_batches)
    observe(loading._MultiProcessingDataLoaderIter, "_shutdown_workers", _before_end, _after_end)
    when_imported("multiprocessing.queues", _watch_handovers)
    when_imported("stoker.loader", _watch_native_loader)


def _watch_handovers(queues: Any) -> None:
    """A batch that cannot be sent is dropped, and the loop then waits for it for ever."""

    def note(args: tuple[Any, ...], _: Any) -> None:
        channel.note_once("handover_error", message=str(args[0]))

    original = vars(queues.Queue)["_on_queue_feeder_error"]
    queues.Queue._on_queue_feeder_error = staticmethod(observed(original.__func__, note))
    on_removal(lambda: setattr(queues.Queue, "_on_queue_feeder_error", original))


def _watch_native_loader(native: Any) -> None:
    observe(native.Loader, "__init__", _remember_creation)
    observe(native.Loader, "__iter__", _before_start, _after_native_start)
    replace(native.LoaderIterator, "__next__", _timing_batches)


def _after_native_start(token: tuple[Any, int], iterator: Any, failed: bool) -> None:
    if failed:
        return
    loader, start = token
    place = _created_at.get(id(loader), {})
    path = loader._source.first_path
    key = (*place.values(), path, loader.batch_size, loader.threads)
    if key not in _loader_ids and len(_loader_ids) < _MOST_LOADERS:
        new = _loader_ids[key] = len(_loader_ids) + 1
        sampler = loader._sampling.sampler if loader._sampling is not None else ()
        length = len(loader) if hasattr(sampler, "__len__") else None
        channel.note(
            "loader",
            id=new,
            dataset="stoker.Loader",
            batch_size=loader.batch_size,
            length=length,
            **place,
        )
        # A URL may hold a key.
        channel.note(
            "native_loader",
            id=new,
            path=path.partition("://")[0] + "://…" if "://" in path else path,
            threads=loader.threads,
        )
    iterator._stoker_loader = _loader_ids.get(key, 0)
    channel.span(events.LOADER_START, start, monotonic_ns(), iterator._stoker_loader)


def _remember_creation(args: tuple[Any, ...], _: Any) -> None:
    # Kept apart from the loader, since frameworks rebuild loaders from their attributes.
    key = id(args[0])
    if key not in _created_at:
        weakref.finalize(args[0], _created_at.pop, key, None).atexit = False
    _created_at[key] = calling_place()


def _identify(loader: Any) -> int:
    """A loader made afresh each epoch, at one line with the same settings, is one loader."""
    settings = {
        **_created_at.get(id(loader), {}),
        "dataset": type(loader.dataset).__name__,
        "workers": loader.num_workers,
        "batch_size": loader.batch_size,
        "prefetch_factor": loader.prefetch_factor,
        "persistent_workers": bool(loader.persistent_workers),
        "pin_memory": bool(loader.pin_memory),
        "iterable": isinstance(loader.dataset, torch.utils.data.IterableDataset),
        "length": batches_per_epoch(loader),
    }
    return _number(settings, loader.dataset, loader)


def _number(settings: dict[str, Any], dataset: Any, loader: Any = None) -> int:
    key = tuple(settings.values())
    if key not in _loader_ids and len(_loader_ids) < _MOST_LOADERS:
        _loader_ids[key] = len(_loader_ids) + 1
        channel.note("loader", id=_loader_ids[key], **settings)
        channel.note(
            "data",
            id=_loader_ids[key],
            folder=data_folder(dataset),
            twins=loader is not None and has_twins(loader),
        )
        note_workers_setting(_loader_ids[key], settings)
    return _loader_ids.get(key, 0)


def _before_start(args: tuple[Any, ...], _: Any) -> tuple[Any, int]:
    timer.before_rare_work()
    turns.before_pass(args[0])
    return args[0], monotonic_ns()


def _after_start(token: tuple[Any, int], iterator: Any, failed: bool) -> None:
    if failed:
        return
    loader, start = token
    loader_id = iterator._stoker_loader = _identify(loader)
    if threads := getattr(iterator, "__dict__", {}).get("native_threads"):
        channel.note_once(
            "native_loader", id=loader_id, path=data_folder(loader.dataset), threads=threads
        )
    channel.note_once("iterated", id=loader_id, **calling_place())
    if torch_order.installed:
        iterator._stoker_order = torch_order.begin_pass(
            loader, loader_id, batches_per_epoch(loader)
        )
    _note_start(iterator, loader_id, start, monotonic_ns())


def _note_start(iterator: Any, loader_id: int, start: int, end: int) -> None:
    channel.span(events.LOADER_START, start, end, loader_id)
    for worker in vars(iterator).get("_workers", ()):
        channel.span(events.WORKER_STARTED, end, end, loader_id, amount=worker.pid)


def _adopt(iterator: Any, time: int) -> int:
    """For loaders that make PyTorch's iterators themselves, as fastai's and torchdata's do."""
    known = vars(iterator)
    dataset = known.get("_dataset")
    settings = {
        **calling_place(),
        "dataset": type(dataset).__name__,
        "workers": known.get("_num_workers"),
        "prefetch_factor": known.get("_prefetch_factor"),
        "pin_memory": known.get("_pin_memory"),
        "iterable": isinstance(dataset, torch.utils.data.IterableDataset),
        "adopted": True,
    }
    loader_id = iterator._stoker_loader = _number(settings, dataset)
    _note_start(iterator, loader_id, time, time)
    return loader_id


def _timing_batches(next_batch: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """As `observed` would, at half the cost."""
    boundary = guarded(timer.boundary)

    def wrapper(iterator: Any) -> Any:
        if is_tracing() or not channel.enabled:
            return next_batch(iterator)
        if timer.active:
            boundary()
        batch, failed, start = None, True, monotonic_ns()
        try:
            batch = next_batch(iterator)
            failed = False
            return batch
        except BaseException as error:
            hide_this_frame(error)
            raise
        finally:
            try:
                _after_batch(iterator, start, batch, failed)
            except Exception as error:
                give_up(error)

    return wrapper


def _after_batch(iterator: Any, start: int, batch: Any, failed: bool) -> None:
    loader_id = getattr(iterator, "_stoker_loader", None)
    if loader_id is None:
        loader_id = _adopt(iterator, start - 1)
    flags = 0 if _is_grad_enabled() else events.NO_GRAD
    if failed:
        flags |= events.FAILED
    channel.span(events.BATCH, start, monotonic_ns(), loader_id, flags)
    if timer.active:
        timer.boundary()
    elif timer.resting:
        timer.rests_left -= 1
        if timer.rests_left <= 0:
            timer.end_rest()
    if loader_id not in _batch_described and not failed:
        _batch_described.add(loader_id)
        _describe_batch(loader_id, batch, vars(iterator).get("_dataset"))
    if keepers.wants_batch and not flags:
        keepers.measure_batch(batch)
    _padding.pause -= 1
    if _padding.pause < 0 and not flags:
        _padding.restart()
        measure_padding(batch, source="loader", id=loader_id)
    order = torch_order.installed and getattr(iterator, "_stoker_order", None)
    if order and not order.add(iterator, batch, failed):
        iterator._stoker_order = None
    if models.surveying:
        models.after_batch()


def _describe_batch(loader_id: int, batch: Any, dataset: Any) -> None:
    tensors = tensors_in(batch)
    with as_plain_tensors():
        plain = [(name, each) for name, each in tensors if not each.is_nested]
        size = sum(each.numel() * each.element_size() for _, each in plain)
        rows, device = next(((e.shape[0], e.device) for _, e in plain if e.dim()), (None, None))
        column = nested_column(dataset, plain)
    channel.note(
        "batch",
        id=loader_id,
        tensors=len(tensors),
        bytes=size,
        rows=rows,
        device=device,
        tuples=type(batch) in (list, tuple),
        **column,
    )


def _before_end(args: tuple[Any, ...], _: Any) -> tuple[int, int] | None:
    if getattr(args[0], "_shutdown", True):
        return None
    return getattr(args[0], "_stoker_loader", 0), monotonic_ns()


def _after_end(token: tuple[int, int], _result: Any, _failed: bool) -> None:
    channel.span(events.LOADER_END, token[1], monotonic_ns(), token[0])
