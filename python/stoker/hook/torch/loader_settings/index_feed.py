"""A pass's indices. Undelivered ones are kept, so that the job's own loading can take over."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterator
from typing import Any

from .hazards import Hazard
from .isolation import Inheritance, Isolation
from .side_process import SideProcess
from .state_digest import digest

_END = StopIteration


def is_fixed_in_advance(sampler: Any) -> bool:
    """PyTorch's own samplers settle their order when a pass starts."""
    if not type(sampler).__module__.startswith("torch.") and type(sampler) is not range:
        return False
    return not hasattr(sampler, "sampler") or is_fixed_in_advance(sampler.sampler)


class IndexFeed:
    """Workers that read further ahead than the job's would ask a sampler too early.

    So a copy of it in a side process foretells its indices, and the real one, which is asked no
    sooner than the job would ask it, must then agree.
    """

    def __init__(self, iterator: Any) -> None:
        self._iterator = weakref.proxy(iterator)  # Dropping that must stop its workers at once.
        self.undelivered: dict[int, Any] = {}
        self._drawn = 0
        self._has_ended = False
        self._oracle: SideProcess | None = None
        self._foretold: dict[int, int] = {}

    def foretell(self, own_depth: int) -> None:
        self.catch_up(max(own_depth, 1))
        sampler = self._iterator._sampler_iter

        def run_ahead(isolation: Isolation) -> Iterator[Any]:
            isolation.forbid_sharing(None)
            with isolation.loading():
                yield from sampler
            yield _END

        if not self._has_ended:
            self._oracle = SideProcess(run_ahead, Inheritance.now())

    def catch_up(self, depth: int) -> None:
        while len(self.undelivered) < depth and not self._has_ended:
            number = self._drawn
            index = self._draw()
            foretold = self._foretold.pop(number, None)
            if foretold is not None and foretold != self._digest(index):
                raise Hazard("sampler")

    @property
    def is_foretelling(self) -> bool:
        return self._oracle is not None

    def stop_foretelling(self) -> None:
        if self._oracle:
            self._oracle.close()
        self._oracle = None
        self._foretold.clear()

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        drawn = self._drawn
        yield from list(self.undelivered.items())
        for number in itertools.count(drawn):
            if self._oracle:
                index = self._ask_oracle(self._oracle, number)
            else:
                index = _END if self._has_ended else self._draw()
            if index is _END:
                return
            yield number, index

    def _ask_oracle(self, oracle: SideProcess, number: int) -> Any:
        try:
            index = oracle.receive()
        except Hazard:
            index = _END  # The real sampler will disagree.
        self._foretold[number] = self._digest(index)
        return index

    def _draw(self) -> Any:
        try:
            index = self.undelivered[self._drawn] = self._iterator._next_index()
        except StopIteration:
            self._has_ended = True
            return _END
        self._drawn += 1
        return index

    @staticmethod
    def _digest(index: Any) -> int:
        return hash((index is _END, digest(index)))
