"""tf.data: each pipeline's stages, and the wait for its batches, in Python or inside a graph."""

from __future__ import annotations

import functools
import weakref
from _thread import get_ident
from time import monotonic_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.graph_step import loaded
from ..core.places import calling_place
from ..core.wrapping import observe
from . import callbacks as tf_callbacks
from . import graph as tf_graph
from .graph import built, is_eager

_FIRST_ID = 2001  # Past PyTorch's loaders.
_MOST_PIPELINES = 200
_MOST_STAGES = 64
_CROSS_DEVICES = ("CopyToDevice", "PerDeviceGenerator", "ReincarnatedPerDeviceGenerator")

_ids: dict[tuple[Any, ...], int] = {}
_reading_threads: set[int] = set()


class _Seen:
    last_dataset: weakref.ref[Any] | None = None
    last_pipeline = 0
    crosses_devices = False


def install() -> None:
    observe(loaded("tensorflow.python.data.ops.dataset_ops:DatasetV2"), "__init__", _remember)
    iterator = loaded("tensorflow.python.data.ops.iterator_ops:OwnedIterator")
    observe(iterator, "_create_iterator", _before_start, _after_start)
    for name in ("_next_internal", "get_next_as_optional"):
        observe(iterator, name, _before_batch, _after_batch)
    # A `for` over a data set in a tf.function may become one operation, with no iterator.
    for name in ("reduce_dataset", "iterator_get_next", "iterator_get_next_as_optional"):
        observe(loaded("tensorflow.python.ops.gen_dataset_ops"), name, _count_read)
    tf_callbacks.install()


def _remember(args: tuple[Any, ...], _: Any) -> None:
    vars(args[0])["_stoker_place"] = tuple(calling_place().items())
    _Seen.last_dataset = weakref.ref(args[0])


def _count_read(*_: Any) -> None:
    if not is_eager():
        built[tf_graph.READ] += 1


def _stages(dataset: Any) -> list[tuple[str, Any]]:
    """From the pipeline's end back to its sources."""
    datasets = [dataset]
    stages = []
    for each in datasets:
        stage = each._dataset if type(each).__name__ == "DatasetV1Adapter" else each
        kind = type(stage).__name__.strip("_").removesuffix("Dataset")
        stages.append((kind, getattr(stage, "_stoker_place", ())))
        if len(datasets) < _MOST_STAGES:
            datasets += getattr(stage, "_inputs", list)()
    return stages


def _identify(dataset: Any) -> int:
    """A pipeline made afresh each epoch, by the same lines, is one pipeline."""
    stages = tuple(_stages(dataset))
    if stages not in _ids and len(_ids) < _MOST_PIPELINES:
        pipeline = _ids[stages] = _FIRST_ID + len(_ids)
        kinds = [kind for kind, _ in stages]
        _Seen.crosses_devices |= any(kind in _CROSS_DEVICES for kind in kinds)
        made_at = dict(stages[-1][1])
        channel.note("loader", id=pipeline, dataset="tf.data", stages=" ".join(kinds), **made_at)
        for kind, place in stages:
            channel.note("stage", id=pipeline, kind=kind, **dict(place))
    _Seen.last_pipeline = _ids.get(stages, _FIRST_ID)
    return _Seen.last_pipeline


def _before_start(args: tuple[Any, ...], _: Any) -> tuple[int, int] | None:
    pipeline = vars(args[0])["_stoker_loader"] = _identify(args[1])
    channel.note_once("iterated", id=pipeline, **calling_place())
    return (pipeline, monotonic_ns()) if is_eager() else None


def _after_start(token: tuple[int, int], _result: Any, _failed: bool) -> None:
    channel.span(events.LOADER_START, token[1], monotonic_ns(), token[0])


def _before_batch(args: tuple[Any, ...], _: Any) -> tuple[int, int] | None:
    if not is_eager():
        return None
    if len(_reading_threads) < 2:
        _reading_threads.add(get_ident())
    return getattr(args[0], "_stoker_loader", _Seen.last_pipeline), monotonic_ns()


def _after_batch(token: tuple[int, int], _result: Any, failed: bool) -> None:
    channel.span(events.BATCH, token[1], monotonic_ns(), token[0], events.FAILED if failed else 0)


@functools.cache
def _counter() -> Any:
    try:
        from .counter import find_counter
    except ImportError:  # A Python without ctypes.
        return None
    return find_counter()


def note_hidden_input(why: str) -> None:
    channel.note_once("hidden_input", why=why)


class GraphInput:
    """The wait for input in one run of a graph that reads its own, which has run before."""

    def __init__(self, arguments: tuple[Any, ...] = ()) -> None:
        iterator_class = loaded("tensorflow.python.data.ops.iterator_ops:OwnedIterator") or ()
        iterators = [each for each in arguments if issubclass(type(each), iterator_class)]
        if not _Seen.last_pipeline and _Seen.last_dataset and _Seen.last_dataset() is not None:
            _identify(_Seen.last_dataset())
        self._pipeline = getattr(iterators and iterators[0], "_stoker_loader", _Seen.last_pipeline)
        self._counter = _counter()
        self._waited_us = self._counter.value if self._counter is not None else 0

    def finish(self, start: int, end: int, failed: bool, trains: bool) -> int:
        """Puts the wait first in the run, and returns its end."""
        wait = (self._counter.value - self._waited_us) * 1000 if self._counter is not None else 0
        if _Seen.crosses_devices or _reading_threads - {get_ident()}:
            why = "other threads or devices read the input too"
        elif wait <= 0:
            why = "TensorFlow keeps no count of this wait that can be read"
        else:
            ready = min(start + wait, end)
            flags = events.FAILED if failed else 0
            channel.span(events.BATCH, start, ready, self._pipeline or _FIRST_ID, flags)
            return ready
        if trains:
            note_hidden_input(why)
        return start
