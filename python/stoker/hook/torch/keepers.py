"""Follows the memory of the trainer and its device and, if that grows, finds what holds it."""

from __future__ import annotations

import os
from typing import Any

from ..core.channel import channel
from .batches import as_plain_tensors
from .graph_walk import usual_activation
from .holdings import Holding, holdings_now, weigh
from .wrapping import torch

_SHORTEST_PAUSE_NS = 200_000_000
_LONGEST_PAUSE_NS = 120_000_000_000
_LOOKS_TO_SETTLE = 3
_WORTH_A_COUNT_BYTES = 10 << 20
_MOST_NOTED = 3


def resident_pages() -> int:
    with open("/proc/self/statm", "rb") as statm:
        return int(statm.read().split()[1])


def _note_keeper(place: int, keeper: Holding, bytes_per_s: int) -> None:
    channel.note(
        "keeper",
        place=place,
        name=keeper.name,
        graphs=keeper.has_graphs,
        cache=keeper.may_be_cache,
        most_bytes=keeper.most_items and keeper.most_items * keeper.item_bytes,
        bytes_per_s=bytes_per_s,
    )


class Keepers:
    def __init__(self) -> None:
        self.next_look = 0
        self.wants_batch = self.wants_graph = False
        self._first_look = self._looks = self._counted_at = self._compared = 0
        self._step_bytes = _WORTH_A_COUNT_BYTES
        self._holdings: dict[str, Holding] = {}
        self._followed: tuple[str, Holding] | None = None  # The likeliest keeper, while it grows.
        self._emptied: set[str] = set()  # Now and then, as at the end of an epoch.

    def look(self, now: int, device: int | None) -> None:
        self._first_look = self._first_look or now
        self._looks += 1
        self.wants_batch = self.wants_graph = True
        pause = (now - self._first_look) // 16
        self.next_look = now + min(max(pause, _SHORTEST_PAUSE_NS), _LONGEST_PAUSE_NS)
        held = resident_pages() * os.sysconf("SC_PAGESIZE")
        if device is not None:
            allocated = torch.cuda.memory_stats(device).get("allocated_bytes.all.current")
            if allocated is not None:
                channel.note("allocated", bytes=allocated)
                held += allocated
        if self._looks <= _LOOKS_TO_SETTLE:
            self._counted_at = held
        elif held > self._counted_at + self._step_bytes:
            self._counted_at = held
            self._step_bytes += self._step_bytes // 2
            self._compare(now)
        elif self._followed:
            self._follow(*self._followed)

    def measure_batch(self, batch: Any) -> None:
        """Steps and memory may grow only because the batches do."""
        self.wants_batch = False
        with as_plain_tensors():
            channel.note("batch_bytes", bytes=weigh(batch, opens_objects=True)[0])

    def measure_graph(self, outputs: Any) -> None:
        """The same, where the loop makes the model's input itself."""
        self.wants_graph = False
        with as_plain_tensors():
            channel.note("activation", elements=usual_activation(outputs))

    def _compare(self, now: int) -> None:
        before, after, elapsed = self._holdings, holdings_now(), now - self._compared
        self._holdings, self._compared = after, now
        grown = []
        for path, each in after.items():
            gained = each.items - before[path].items if path in before else 0
            weight = gained * each.item_bytes
            if gained < 0:
                self._emptied.add(path)
            if gained > 0 and (each.has_graphs or weight > self._step_bytes / 4):
                grown.append((weight > self._step_bytes / 4, each.has_graphs, weight, gained, path))
        for place, (*_, weight, _, path) in enumerate(sorted(grown, reverse=True)[:_MOST_NOTED]):
            keeper = after[path]
            bytes_per_s = (
                weight * 10**9 // elapsed if keeper.is_on_host and path not in self._emptied else 0
            )
            _note_keeper(place, keeper, bytes_per_s)
            if place == 0:
                self._followed = (path, keeper) if bytes_per_s else None

    def _follow(self, path: str, before: Holding) -> None:
        """It may go on into the heap's holes, while the resident memory stands still."""
        now = holdings_now().get(path)
        self._followed = (path, now) if now and now.items > before.items else None
        if now is None or now.items < before.items:
            self._emptied.add(path)
        if self._followed is None:
            _note_keeper(0, before, 0)


keepers = Keepers()
