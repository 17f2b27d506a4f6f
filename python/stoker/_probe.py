"""Tries some items of a Python data set before it is packed."""

import hashlib
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from stoker import _generators
from stoker._items import Value
from stoker._native import Error

Fetch = Callable[[int], dict[str, Value]]

_ITEMS = 32
# Where items draw random numbers and yet come out the same, the augmentation may just be rare.
_FURTHER_TRIES = 1000
_FURTHER_SECONDS = 10


@dataclass
class Probe:
    kinds: dict[str, str]
    bytes_per_sample: float
    fingerprint: bytes  # Of the fields that came out the same each time.
    unrepeatable_fields: set[str]  # These differ even under one seed.


def _differing_fields(first: dict[str, Value], second: dict[str, Value]) -> list[str]:
    return [name for name in first | second if first.get(name) != second.get(name)]


class _Comparer:
    def __init__(self, fetch: Fetch, allow_random: bool) -> None:
        self._fetch = fetch
        self._allow_random = allow_random
        self._seed = 0
        self.has_drawn = False
        self.random_fields: set[str] = set()
        self.unrepeatable_fields: set[str] = set()

    def _fetch_with_new_seed(self, index: int) -> dict[str, Value]:
        self._seed += 1
        _generators.seed_all(self._seed)
        untouched = _generators.next_draws()
        _generators.seed_all(self._seed)
        values = self._fetch(index)
        self.has_drawn |= _generators.next_draws() != untouched
        return values

    def fetch_twice(self, index: int) -> dict[str, Value]:
        first, second = self._fetch_with_new_seed(index), self._fetch_with_new_seed(index)
        differing = _differing_fields(first, second)
        if differing and not self._allow_random:
            raise Error(
                f"item {index} came out differently when fetched again, in {', '.join(differing)}. "
                "A pack would freeze one draw of that augmentation for every epoch, which harms a "
                "model silently. Pack the data set without its random steps and give those to the "
                "Loader's transforms or callback; or, if one draw will do, pass allow_random=True"
            )
        if self._allow_random:
            _generators.seed_all(self._seed)
            self.unrepeatable_fields.update(_differing_fields(second, self._fetch(index)))
        self.random_fields.update(differing, self.unrepeatable_fields)
        return first


def probe(fetch: Fetch, samples: int, allow_random: bool) -> Probe:
    chooser = random.Random(0)
    indexes = sorted({0, samples - 1, *chooser.sample(range(samples), min(samples, _ITEMS - 2))})
    comparer = _Comparer(fetch, allow_random)
    kinds: dict[str, str] = {}
    digests: dict[str, bytes] = {}
    size = 0
    # A small data set is gone through several times, or one flip could slip by.
    for index in (indexes * _ITEMS)[:_ITEMS]:
        for name, value in comparer.fetch_twice(index).items():
            kinds.setdefault(name, value.kind)
            head = digests.get(name, b"") + repr(value[:3]).encode()
            digests[name] = hashlib.blake2b(head + value.data).digest()
            size += len(value.data)

    deadline = time.monotonic() + _FURTHER_SECONDS
    for _ in range(_FURTHER_TRIES if comparer.has_drawn and not allow_random else 0):
        if time.monotonic() > deadline:
            break
        comparer.fetch_twice(chooser.randrange(samples))

    steady = (digest for name, digest in digests.items() if name not in comparer.random_fields)
    return Probe(kinds, size / _ITEMS, b"".join(steady), comparer.unrepeatable_fields)
