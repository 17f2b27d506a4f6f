"""Follows the memory of the trainer and its device and, if that grows, finds what holds it."""

from __future__ import annotations

import os
import sys
from collections import deque
from itertools import islice
from types import FrameType
from typing import Any, NamedTuple

from ..core.channel import channel
from ..core.places import is_users
from .batches import as_plain_tensors, is_dense, tensors_in
from .graph_walk import nodes_behind
from .loader_settings.state_digest import attributes_of, is_a, is_array
from .loader_settings.state_names import is_users_class
from .wrapping import torch

_SHORTEST_PAUSE_NS = 200_000_000
_LONGEST_PAUSE_NS = 120_000_000_000
_LOOKS_TO_SETTLE = 3
_WORTH_A_COUNT_BYTES = 10 << 20
_MOST_OBJECTS = 5000
_MOST_MEMBERS = 64
_DEEPEST = 4
_MOST_NOTED = 3
_HAS_FAST_LOCALS = 1


class _Holding(NamedTuple):
    name: str
    items: int
    item_bytes: int
    has_graphs: bool
    may_be_cache: bool
    most_items: int | None = None


def resident_pages() -> int:
    with open("/proc/self/statm", "rb") as statm:
        return int(statm.read().split()[1])


def _users_variables() -> list[tuple[str, Any]]:
    variables: list[tuple[str, Any]] = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if is_users(frame):
            own = frame.f_locals
            variables += [*own.items(), *frame.f_globals.items()]
            # Before 3.13 this is a copy, which would keep the step's tensors alive.
            if (
                frame.f_code.co_flags & _HAS_FAST_LOCALS
                and type(own) is dict
                and sys.getrefcount(own) <= 3
            ):
                own.clear()
        frame = frame.f_back
    return variables


def _weigh(item: Any, opens_objects: bool = False) -> tuple[int, bool]:
    """Its bytes, and whether it holds an autograd graph."""
    tensors = [each for _, each in tensors_in(item, opens_objects) if is_dense(each)]
    parts = [item, *(item[:_MOST_MEMBERS] if type(item) in (list, tuple) else ())]
    size = sum(
        each.nbytes
        if is_array(each)
        else len(each)
        if type(each) in (bytes, bytearray, str, list)
        else 0
        for each in parts
    )
    size += sum(each.numel() * each.element_size() for each in tensors)
    return size, any(each.grad_fn is not None for each in tensors)


def _count_holdings() -> dict[str, _Holding]:
    """By the path to each. Only built-in containers are opened, so none of the user's code runs."""
    holdings: dict[str, _Holding] = {}
    pending = deque(
        (name, name, each, 0, False) for name, each in _users_variables() if str(name)[:1] != "_"
    )
    seen: set[int] = set()
    while pending and len(seen) < _MOST_OBJECTS:
        path, name, value, depth, in_data = pending.popleft()
        if id(value) in seen or is_a(value, (type, type(sys))):
            continue
        seen.add(id(value))
        in_data = in_data or is_a(value, torch.utils.data.Dataset)
        parts: list[tuple[Any, str, Any]] = []
        if is_a(value, torch.Tensor):
            if value.grad_fn is not None:
                holdings[path] = _Holding(name, len(nodes_behind(value)), 0, True, False)
        elif base := next((kind for kind in (dict, list, deque) if is_a(value, kind)), None):
            members: Any = dict.values(value) if base is dict else value
            count = base.__len__(value)
            last = next(reversed(members) if base is dict else base.__reversed__(value), None)
            holdings[path] = _Holding(
                name,
                count,
                *_weigh(last),
                in_data and base is dict,
                value.maxlen if base is deque else None,
            )
            if base is dict and count <= _MOST_MEMBERS:
                parts = [(i, name, each) for i, each in enumerate(islice(members, _MOST_MEMBERS))]
        elif is_users_class(type(value)) or is_a(value, torch.utils.data.DataLoader):
            parts = [(key, key, each) for key, each in list(attributes_of(value).items())]
        if depth < _DEEPEST:
            pending += (
                (f"{path}.{key}", own, each, depth + 1, in_data) for key, own, each in parts
            )
    return holdings


class Keepers:
    def __init__(self) -> None:
        self.next_look = 0
        self.wants_batch = False
        self._first_look = self._looks = self._counted_at = 0
        self._step_bytes = _WORTH_A_COUNT_BYTES
        self._holdings: dict[str, _Holding] | None = None

    def look(self, now: int, device: int | None) -> None:
        self._first_look = self._first_look or now
        self._looks += 1
        self.wants_batch = True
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
            self._compare()

    def measure_batch(self, batch: Any) -> None:
        """Steps and memory may grow only because the batches do."""
        self.wants_batch = False
        with as_plain_tensors():
            channel.note("batch_bytes", bytes=_weigh(batch, opens_objects=True)[0])

    def _compare(self) -> None:
        before = self._holdings
        try:
            with as_plain_tensors():
                self._holdings = after = _count_holdings()
        except Exception:
            return  # Another thread changed a container. The growth is seen all the same.
        grown = []
        for path, each in after.items():
            gained = each.items - before[path].items if before and path in before else 0
            weight = gained * each.item_bytes
            if gained > 0 and (each.has_graphs or weight > self._step_bytes / 4):
                grown.append((weight > self._step_bytes / 4, each.has_graphs, weight, gained, each))
        for place, (*_, each) in enumerate(sorted(grown, reverse=True)[:_MOST_NOTED]):
            channel.note(
                "keeper",
                place=place,
                name=each.name,
                graphs=each.has_graphs,
                cache=each.may_be_cache,
                most_bytes=each.most_items and each.most_items * each.item_bytes,
            )


keepers = Keepers()
