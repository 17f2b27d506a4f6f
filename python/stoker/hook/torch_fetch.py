"""A DataLoader's fetches, in workers or in the loop: their time, collation and random draws."""

from __future__ import annotations

import sys
from collections.abc import Callable
from time import monotonic_ns, thread_time_ns
from typing import Any

from . import channel as events
from .channel import channel
from .guard import hide_this_frame
from .torch_wrap import is_tracing, observe, torch

_BRIEF_FETCH_NS = 100_000


def install() -> None:
    fetching = torch.utils.data._utils.fetch
    observe(fetching._MapDatasetFetcher, "fetch", _before_fetch, _after_fetch)
    observe(fetching._IterableDatasetFetcher, "fetch", _before_fetch, _after_fetch)


class _FetchRecord:
    """Times one fetcher's calls to collate_fn. It lives on the fetcher, which is PyTorch's own."""

    def __init__(self, fetcher: Any) -> None:
        self.fetches = 0
        self.is_brief = False
        self.collate_ns = 0
        self.items = 0
        fetcher.collate_fn = self._timed(fetcher.collate_fn, fetcher.auto_collation)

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


def _before_fetch(args: tuple[Any, ...], _: Any) -> tuple[_FetchRecord, Any, int, int]:
    fetcher = args[0]
    record = getattr(fetcher, "_stoker_record", None)
    if record is None:
        record = fetcher._stoker_record = _FetchRecord(fetcher)
    record.fetches += 1
    record.collate_ns = 0
    record.items = len(args[1]) if type(args[1]) is list else 0
    # Not the first fetch, which often imports modules and opens files for the later ones.
    random_state = _random_state() if record.fetches in (2, 16) and _may_check_random() else None
    # Reading the CPU clock is a system call, and a fetch this brief waits for nothing.
    return record, random_state, 0 if record.is_brief else thread_time_ns(), monotonic_ns()


_random_checks_left = 16


def _may_check_random() -> bool:
    global _random_checks_left
    _random_checks_left -= 1
    return _random_checks_left >= 0


def _after_fetch(token: tuple[_FetchRecord, Any, int, int], _result: Any, failed: bool) -> None:
    record, random_state, cpu_start, start = token
    end = monotonic_ns()
    cpu = thread_time_ns() - cpu_start if cpu_start else end - start
    record.is_brief = end - start < _BRIEF_FETCH_NS
    flags = events.FAILED if failed else 0
    if random_state is not None:
        flags |= events.RANDOM_CHECKED
        if random_state != _random_state():
            flags |= events.DREW_RANDOM
    channel.span(events.FETCH, start, end, 0, flags, cpu, record.collate_ns, record.items)
