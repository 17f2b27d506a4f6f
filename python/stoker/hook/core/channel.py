"""Sends events to the recorder through a ring in shared memory, without ever blocking.

src/probe/hook_ring.h describes the layout, and src/model/evidence/events.h the kinds and flags.
"""

from __future__ import annotations

import fcntl
import mmap
import os
from _struct import Struct
from _thread import _local, get_ident, get_native_id
from itertools import count
from time import monotonic_ns

from .events import FETCH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .events import Kind, Topic

_NOTE_PART = 255
_SLOT_BYTES = 64
_PART_BYTES = 40
_FIELD_CHARACTERS = 2000
_TRAINER_SLOTS = 16384
_WORKER_SLOTS = 2048
# Native longs are packed much faster than standard 64-bit integers.
_pack_span = Struct("IHHii6l" if Struct("l").size == 8 else "=IHHii6q").pack_into
_pack_part = Struct(f"=IHHii{_PART_BYTES}sQ").pack_into


class _ThreadId(_local):
    """Saves a system call per event."""

    def __init__(self) -> None:
        self.value = get_native_id()


class Channel:
    def __init__(self) -> None:
        self.enabled = False
        self._folder = ""
        self._may_open = False
        self._outlives_recorder = False
        self._ring: mmap.mmap | None = None
        self._inherited: list[mmap.mmap | None] = []
        self._slots = 0
        self._sequence = count(1)
        self._note_ids = count(1)
        self._noted: set[tuple[object, ...]] = set()
        self._identify_threads()

    def _identify_threads(self) -> None:
        self._thread = _ThreadId()
        # A thread-local is slow to read. Only the main thread's ident never passes to another.
        self._pid = os.getpid()
        self._main_thread = get_ident() if self._thread.value == self._pid else None

    def connect(self, folder: str, outlives_recorder: bool) -> None:
        """A hook that has settings to apply stays on when nobody takes its events."""
        self._folder = folder
        self._outlives_recorder = outlives_recorder
        self.enabled = self._may_open = True

    def is_open(self) -> bool:
        return self._ring is not None

    def close(self) -> None:
        self.enabled = self._may_open = False
        self._ring = None

    def after_fork(self) -> None:
        # Never closed: its descriptor's number may have been reused by then.
        self._inherited.append(self._ring)
        self._ring = None
        self._noted = set()
        self._sequence = count(1)
        self._identify_threads()

    def span(
        self,
        kind: Kind,
        start: int,
        end: int,
        subject: int = 0,
        flags: int = 0,
        cpu: int = 0,
        inner: int = 0,
        amount: int = 0,
    ) -> None:
        ring = self._ring
        if ring is None:
            ring = self._open(_WORKER_SLOTS if kind == FETCH else _TRAINER_SLOTS)
        if ring is not None:
            thread = self._pid if get_ident() == self._main_thread else self._thread.value
            number = next(self._sequence)
            _pack_span(
                ring, (number - 1) % self._slots * _SLOT_BYTES, number & 0xFFFFFFFF,
                kind, flags, thread, subject, start, end, cpu, inner, amount, number,
            )  # fmt: skip

    def note(self, topic: Topic, **fields: object) -> None:
        """Sends facts as text. Fields that are None are left out."""
        ring = self._ring or self._open(_TRAINER_SLOTS)
        if not ring:
            return
        parts: list[str] = [topic]
        for name, value in fields.items():
            if value is not None:
                text = str(int(value) if isinstance(value, bool) else value)
                parts.append(name + "=" + text[:_FIELD_CHARACTERS].replace("\0", " "))
        payload = "\0".join(parts).encode("utf-8", "replace")
        note_id = next(self._note_ids)
        for offset in range(0, len(payload), _PART_BYTES):
            number = next(self._sequence)
            part = payload[offset : offset + _PART_BYTES]
            _pack_part(
                ring, (number - 1) % self._slots * _SLOT_BYTES, number & 0xFFFFFFFF,
                _NOTE_PART, 0, note_id, len(payload), part, number,
            )  # fmt: skip

    def note_once(self, topic: Topic, **fields: object) -> None:
        key = (topic, *fields.values())
        if key not in self._noted:
            self._noted.add(key)
            self.note(topic, **fields)

    def _open(self, slots: int) -> mmap.mmap | None:
        if not (self.enabled and self._may_open):
            return None
        self._may_open = False  # Also stops a garbage collection from getting here meanwhile.
        try:
            if self._recorder_is_alive():
                self._slots = slots
                self._ring = self._create_ring(slots * _SLOT_BYTES)
                self._may_open = True
        except OSError:
            pass
        if self._ring is None and not self._outlives_recorder:
            self.enabled = False
        return self._ring

    def _recorder_is_alive(self) -> bool:
        """Without a recorder to remove them, rings would pile up in the job's shared memory."""
        lock = os.open(self._folder + "/recorder.lock", os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        finally:
            os.close(lock)
        return False

    def _create_ring(self, size: int) -> mmap.mmap:
        name = f"{os.getpid()}-{monotonic_ns()}"
        draft = f"{self._folder}/{name}"
        file = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            # Reserved now, since a write to a page that a full disk cannot supply raises SIGBUS.
            os.posix_fallocate(file, 0, size)
            ring = mmap.mmap(file, size, mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0))
            os.rename(draft, f"{self._folder}/rings/{name}")
        except OSError:
            os.unlink(draft)
            raise
        finally:
            os.close(file)
        return ring


channel = Channel()
