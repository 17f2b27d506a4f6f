"""Each watch remembers one part of what a loader holds, and tells whether it has changed."""

from __future__ import annotations

import array
import itertools
import weakref
import zlib
from collections.abc import Callable, Container, Iterable, Sequence
from time import thread_time_ns
from typing import Any, NamedTuple

from .state_digest import SCALARS, digest, hidden_parts, is_a, is_array, members_of, memory_of

MOST_MEMBERS = 64  # A longer container is watched by its rows' digests.
_BLOCK_BYTES = 16384
_PIECE_NS = 500_000
_SPREAD = 8
_MISSING = object()


class Place(NamedTuple):
    name: str  # Of the nearest variable or attribute.
    is_private: bool = False  # To a library, which answers for its own bookkeeping.


class Difference(NamedTuple):
    place: Place
    kind: str  # "value", "memory", "generator" or "position".
    value: Any


def _is_same(old: Any, new: Any) -> bool:
    return old is new or (type(old) is type(new) and type(old) in SCALARS and old == new)


class Watch:
    def look(self, rows: Sequence[int], wholly: bool) -> list[Difference]:
        """What changed since the last look. Of a large thing, `rows` and a piece are read."""
        raise NotImplementedError


class Variables(Watch):
    """An object's attributes, or a module's or a closure's variables."""

    def __init__(self, read: Callable[[], dict[str, Any]], place: Callable[[str], Place]) -> None:
        self._read = read
        self._place = place
        self._known = read()

    def look(self, rows: Sequence[int], wholly: bool) -> list[Difference]:
        old, new = self._known, self._read()
        self._known = new
        return [
            Difference(self._place(name), "value", new.get(name))
            for name in old.keys() | new.keys()
            if not _is_same(old.get(name, _MISSING), new.get(name, _MISSING))
        ]


class Members(Watch):
    """A short container. One that grows long is a cache or a log, and is reported a last time."""

    def __init__(self, owner: Any, read: Callable[[Any], list[Any]], place: Place) -> None:
        self._owner = owner
        self._read = read
        self._place = place
        self._known: list[Any] | None = read(owner)

    def look(self, rows: Sequence[int], wholly: bool) -> list[Difference]:
        if self._known is None:
            return []
        old, new = self._known, self._read(self._owner)
        if len(old) == len(new) and all(map(_is_same, old, new)):
            return []
        self._known = new if len(new) <= 2 * MOST_MEMBERS else None
        if self._place.is_private and self._is_bookkeeping(old, new):
            return []
        return [Difference(self._place, "value", self._owner)]

    def _is_bookkeeping(self, old: list[Any], new: list[Any]) -> bool:
        """Merely reading a data frame fills empty slots in C, and adds to lists of its views."""
        if is_a(self._owner, list):
            return all(is_a(each, weakref.ref) for each in old + new)
        kept = set(map(id, new))
        return self._read is hidden_parts and all(each is None or id(each) in kept for each in old)


class Reading(Watch):
    """Something that shows its state only when asked, such as a generator or a file."""

    def __init__(self, read: Callable[[], Any], place: Place, kind: str) -> None:
        self._read = read
        self.place = place
        self.kind = kind
        self.known = self._try_reading()

    def _try_reading(self) -> Any:
        try:
            return self._read()
        except Exception:  # It is closed.
            return None

    def look(self, rows: Sequence[int], wholly: bool) -> list[Difference]:
        old, self.known = self.known, self._try_reading()
        return [] if old == self.known else [Difference(self.place, self.kind, self.known)]


class _Bulk(Watch):
    """What may be too large to read at each batch.

    A look reads the batch's own rows, a few spread over the whole, and the next piece in turn. A
    piece is as much as can be read in half a millisecond, so most things are read whole.
    """

    kind = "value"

    def __init__(self, owner: Any, place: Place) -> None:
        self._owner = owner
        self._place = place
        self._outline = self._read_outline()
        start = thread_time_ns()
        self._digests = array.array("q", self._read(range(self._outline[0])))
        self._piece = 1 + len(self._digests) * _PIECE_NS // (1 + thread_time_ns() - start)
        self._next = 0
        self._has_changed = False

    def _read_outline(self) -> tuple[Any, ...]:
        """The number of parts, then whatever else describes the whole."""
        raise NotImplementedError

    def _read(self, parts: Iterable[int]) -> Iterable[int]:
        raise NotImplementedError

    def _parts_of(self, rows: Sequence[int]) -> Iterable[int]:
        return rows

    def look(self, rows: Sequence[int], wholly: bool) -> list[Difference]:
        if self._has_changed:
            return []
        count = len(self._digests)
        parts: Sequence[int] = range(count)
        if not wholly and self._piece < count:
            piece = range(self._next, min(self._next + self._piece, count))
            self._next = piece.stop % count
            asked = [part for part in self._parts_of(rows) if 0 <= part < count]
            parts = [*piece, *asked, *range(0, count, 1 + count // _SPREAD), count - 1]
        self._has_changed = self._read_outline() != self._outline or any(
            self._digests[part] != new for part, new in zip(parts, self._read(parts), strict=False)
        )
        return [Difference(self._place, self.kind, self._owner)] if self._has_changed else []


class Rows(_Bulk):
    """A long container, by a digest of each row."""

    def __init__(self, owner: Any, place: Place, watched: Container[int]) -> None:
        self._watched = watched
        self._keys = list(dict.keys(owner)) if is_a(owner, dict) else None
        super().__init__(owner, place)

    def _read_outline(self) -> tuple[Any, ...]:
        owner = self._owner
        if is_array(owner):
            return (owner.size,)
        base: Any = next(kind for kind in reversed(type(owner).__mro__) if "__len__" in vars(kind))
        return (base.__len__(owner),)

    def _read(self, parts: Iterable[int]) -> Iterable[int]:
        owner = self._owner
        if self._keys is not None:
            rows = map(dict.get, itertools.repeat(owner), map(self._keys.__getitem__, parts))
        elif is_array(owner):
            rows = map(owner.flat.__getitem__, parts)
        else:
            rows = map((owner if type(owner) is list else members_of(owner)).__getitem__, parts)
        return map(digest, rows, itertools.repeat(self._watched))


class Memory(_Bulk):
    """An array, a tensor or a buffer, by a checksum of each block."""

    kind = "memory"

    def _read_outline(self) -> tuple[Any, ...]:
        size = len(memory_of(self._owner) or b"")
        described = (getattr(self._owner, name, None) for name in ("shape", "dtype"))
        return (-(-size // _BLOCK_BYTES), size, *described)

    def _read(self, parts: Iterable[int]) -> Iterable[int]:
        memory = memory_of(self._owner) or b""
        return [zlib.crc32(memory[p * _BLOCK_BYTES : (p + 1) * _BLOCK_BYTES]) for p in parts]

    def _parts_of(self, rows: Sequence[int]) -> Iterable[int]:
        _, size, shape, _ = self._outline
        length = shape[0] if shape else 0
        return {row * size // length // _BLOCK_BYTES for row in rows if row < length}
