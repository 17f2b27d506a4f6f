"""A DataLoader's fetches, in workers or in the loop: their time, collation and side effects."""

from __future__ import annotations

import sys
from collections.abc import Callable
from time import monotonic_ns, thread_time_ns
from typing import Any

from ..core import events
from ..core.channel import channel
from ..core.guard import give_up, hide_this_frame
from ..core.own_offsets import read_offsets
from ..core.wrapping import replace
from .fetch_tracer import FetchTracer
from .fetch_turns import turns
from .generators import Generators
from .wrapping import is_tracing, torch

_BRIEF_FETCH_NS = 100_000
_WORTH_TRACING_NS = 2_000_000
_WORKERS_COMPARED = 2

_is_new_worker = True
_traced: set[int] = set()


def install() -> None:
    fetching = torch.utils.data._utils.fetch
    replace(fetching._MapDatasetFetcher, "fetch", _timing_fetches)
    replace(fetching._IterableDatasetFetcher, "fetch", _timing_fetches)


class _FetchRecord:
    """Times one fetcher's calls to collate_fn. It lives on the fetcher, which is PyTorch's own."""

    def __init__(self, fetcher: Any) -> None:
        self.fetches = 0
        self.is_brief = False
        self.collate_ns = self.items = self.length_ns = 0
        self.offsets = read_offsets() if _random_checks_left > 0 else {}
        self.is_watched = turns.is_due  # Until its first fetches have been looked at.
        self._generators: Generators | None = None
        self._tracer: FetchTracer | None = None
        fetcher.collate_fn = self._timed(fetcher.collate_fn, fetcher.auto_collation)
        fetcher._stoker_record = self

    def before_watched_fetch(self, dataset: Any) -> None:
        global _is_new_worker
        worker = torch.utils.data.get_worker_info()
        if worker and _is_new_worker and worker.id < _WORKERS_COMPARED:
            self._generators = Generators(dataset)
        _is_new_worker = worker is None
        is_worth_it = self.length_ns > _WORTH_TRACING_NS and id(type(dataset)) not in _traced
        if self.fetches == 2 and is_worth_it and not (worker and worker.id) and not sys.gettrace():
            _traced.add(id(type(dataset)))
            self._tracer = FetchTracer()
            self._tracer.start()

    def after_watched_fetch(self, length_ns: int, indices: Any) -> None:
        self.length_ns = length_ns
        self.is_watched = self.fetches < 2
        if self._tracer:
            self._tracer.finish()
            self._tracer = None
        if self._generators:
            worker = torch.utils.data.get_worker_info()
            if not self._generators.after_fetch(
                self.fetches, worker.id, turns.worker_set_up, indices
            ):
                self._generators = None

    def _timed(self, collate: Callable[..., Any], is_batched: bool) -> Callable[..., Any]:
        """Cheaper than `observed`, since nothing here can fail."""

        def wrapper(items: Any) -> Any:
            if is_tracing():
                return collate(items)
            if not is_batched:
                self.items = 1
            elif type(items) is list:
                self.items = len(items)
            start = monotonic_ns()
            try:
                return collate(items)
            except BaseException as error:
                hide_this_frame(error)
                raise
            finally:
                self.collate_ns = monotonic_ns() - start

        return wrapper


def _random_state() -> tuple[Any, ...]:
    python, numpy = sys.modules.get("random"), sys.modules.get("numpy.random")
    numpy_state = numpy.get_state(legacy=False)["state"] if numpy else {}
    return (
        getattr(python, "getstate", tuple)(),
        [value.tobytes() if hasattr(value, "tobytes") else value for value in numpy_state.values()],
        torch.default_generator.get_state().tolist(),
    )


_random_checks_left = 16


def _may_check_random() -> bool:
    global _random_checks_left
    _random_checks_left -= 1
    return _random_checks_left >= 0


def _timing_fetches(fetch: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """As `observed` would, without the calls and packed arguments that a short step notices."""

    def wrapper(fetcher: Any, possibly_batched_index: Any) -> Any:
        if is_tracing() or not channel.enabled:
            return fetch(fetcher, possibly_batched_index)
        try:
            record = getattr(fetcher, "_stoker_record", None) or _FetchRecord(fetcher)
            record.fetches += 1
            record.collate_ns = 0
            is_list = type(possibly_batched_index) is list
            record.items = len(possibly_batched_index) if is_list else 0
            # Not the first fetch, which often imports modules and opens files for the later ones.
            checks_random = record.fetches in (2, 16) and _may_check_random()
            random_state = _random_state() if checks_random else None
            if record.is_watched:
                record.before_watched_fetch(fetcher.dataset)
            # Reading the CPU clock is a system call, and a fetch this brief waits for nothing.
            cpu_start = 0 if record.is_brief else thread_time_ns()
        except Exception as error:
            give_up(error)
        flags, start = events.FAILED, monotonic_ns()
        try:
            batch = fetch(fetcher, possibly_batched_index)
            flags = 0
            return batch
        except BaseException as error:
            hide_this_frame(error)
            raise
        finally:
            try:
                if channel.enabled:
                    end = monotonic_ns()
                    cpu = thread_time_ns() - cpu_start if cpu_start else end - start
                    record.is_brief = end - start < _BRIEF_FETCH_NS
                    if record.is_watched:
                        record.after_watched_fetch(end - start, possibly_batched_index)
                    if random_state is not None:
                        flags |= _random_flags(random_state) | _offset_flags(record.offsets)
                    channel.span(
                        events.FETCH, start, end, 0, flags, cpu, record.collate_ns, record.items
                    )
            except Exception as error:
                give_up(error)

    return wrapper


def _random_flags(state_before: tuple[Any, ...]) -> int:
    return events.RANDOM_CHECKED | (events.DREW_RANDOM if state_before != _random_state() else 0)


def _offset_flags(before: dict[int, int]) -> int:
    """Workers would share that offset, so advice to add some must say so."""
    now = read_offsets() if before else {}
    has_moved = any(now.get(descriptor, old) != old for descriptor, old in before.items())
    return events.MOVED_OFFSET if has_moved else 0
