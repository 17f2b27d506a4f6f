"""Stops a forked process at the moment that it would touch what it cannot share."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import socket
import stat
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.own_offsets import open_descriptors, read_offsets, reopen_inherited_files
from ..wrapping import torch
from .hazards import Hazard
from .held_state import HeldState, Stamp, data_files, path_of, stamp_of

_POLL_S = 0.1


class Inheritance(NamedTuple):
    """The trainer's descriptors, listed before it made any for the new process."""

    offsets: dict[int, int]
    connections: dict[int, os.stat_result]

    @classmethod
    def now(cls) -> Inheritance:
        descriptors = open_descriptors()
        tracker = getattr(
            sys.modules.get("multiprocessing.resource_tracker"), "_resource_tracker", 0
        )
        kept = [descriptors.get(each) for each in (1, 2, getattr(tracker, "_fd", 1))]
        connections = {
            descriptor: status
            for descriptor, status in descriptors.items()
            if (stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode))
            and not any(each and os.path.samestat(status, each) for each in kept)
        }
        return cls(read_offsets(), connections)


class Isolation:
    """Gives this process its own offsets, and notes the files that it opens and moves in."""

    def __init__(self, inherited: Inheritance | None) -> None:
        self.hazard: Hazard | None = None
        self.opened: dict[str, Stamp | None] = {}
        self._inherited = inherited
        self._is_active = False
        self._forbids_writes = False
        self._made: set[str] = set()
        self._decoy: tuple[socket.socket, socket.socket] | None = None
        self._offsets: dict[int, int] = {}
        if inherited:
            reopen_inherited_files(inherited.offsets)
            files = data_files().keys() & inherited.offsets.keys()
            self._offsets = {descriptor: inherited.offsets[descriptor] for descriptor in files}
        sys.addaudithook(self._audit)

    def forbid_sharing(self, state: HeldState | None) -> None:
        self._forbids_writes = True
        if self._inherited:
            self._replace_connections(self._inherited.connections)
        for file in state.reach.files if state else ():
            if not file.closed and file.writable() and file.fileno() > 2:
                self._forbid_writing(file)
        for database in state.reach.databases if state else ():
            with contextlib.suppress(Exception):  # It is closed.
                database.execute("PRAGMA query_only = ON")

    def forbid_gpu(self) -> None:
        torch.cuda._lazy_init = lambda: self.stop("gpu")

    def _forbid_writing(self, file: Any) -> None:
        descriptor = file.fileno()
        if not file.readable():
            self.hazard = Hazard("writes", os.path.basename(path_of(descriptor)))
            return
        readable = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
        os.lseek(readable, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
        os.dup2(readable, descriptor, inheritable=False)
        os.close(readable)

    def _replace_connections(self, connections: dict[int, os.stat_result]) -> None:
        """With a decoy that holds one byte, so that a read shows as well as a write."""
        present = open_descriptors()
        near, far = self._decoy = socket.socketpair()
        far.send(b"\n")
        far.shutdown(socket.SHUT_WR)
        signal.set_wakeup_fd(-1)
        for descriptor, status in connections.items():
            if descriptor in present and os.path.samestat(present[descriptor], status):
                os.dup2(near.fileno(), descriptor, inheritable=False)
        if 0 in connections or 0 in self._offsets:  # multiprocessing has put /dev/null there.
            sys.stdin = open(0, closefd=False)
        signal.signal(signal.SIGIO, lambda *_: self.stop("connection") if self._is_active else None)
        threading.Thread(target=self._interrupt_users_of_decoy, daemon=True).start()

    def _interrupt_users_of_decoy(self) -> None:
        """Code that waits for the rest of an answer might otherwise loop for ever."""
        while True:
            time.sleep(_POLL_S)
            if self._is_active and self._was_decoy_used():
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGIO)

    def _was_decoy_used(self) -> bool:
        if self._decoy is None:
            return False
        near, far = self._decoy
        written = select.poll()
        written.register(far, select.POLLIN)
        return bool(written.poll(0)) or not near.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)

    def stop(self, kind: str, detail: str = "") -> None:
        self.hazard = self.hazard or Hazard(kind, detail)
        raise self.hazard

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        """Raises any hazard that was met, even if the user's code swallowed or replaced it."""
        if self.hazard:
            raise self.hazard
        self.opened = {}
        self._is_active = True
        try:
            yield
        finally:
            self._is_active = False
            if self._was_decoy_used():
                self.stop("connection")
            if self.hazard:
                raise self.hazard

    def moved_files(self) -> dict[str, int]:
        """The inherited files whose offsets have moved since the last call, by name."""
        moved = {}
        for descriptor, old in list(self._offsets.items()):
            try:
                new = self._offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
            except OSError:
                del self._offsets[descriptor]
                continue
            if new != old:
                moved[os.path.basename(path_of(descriptor))] = new
        return moved

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._is_active:
            return
        if event == "open" and type(args[0]) is not int:
            path, flags = os.path.abspath(os.fsdecode(args[0])), args[2]
            if flags & os.O_EXCL:
                self._made.add(path)
            elif flags & (os.O_TRUNC | os.O_CREAT) and not flags & os.O_APPEND:
                self._before_writing(path)
            elif flags & os.O_ACCMODE != os.O_WRONLY and not self._is_own(path):
                self.opened.setdefault(path, stamp_of(path))
        elif event == "tempfile.mkdtemp":
            self._made.add(os.path.abspath(os.fsdecode(args[0])))
        elif event in ("os.remove", "os.rename") and args[-1] in (-1, None):
            path = os.path.abspath(os.fsdecode(args[0]))
            self._before_writing(path)
            self._made.discard(path)

    def _is_own(self, path: str) -> bool:
        return path in self._made or os.path.dirname(path) in self._made

    def _before_writing(self, path: str) -> None:
        """A file that this process made under a new name cannot be another's."""
        is_harmless = path == os.devnull or path.endswith(".lock") or os.path.isdir(path)
        if self._forbids_writes and not is_harmless and not self._is_own(path):
            self.stop("writes", os.path.basename(path))


def silence_output() -> None:
    """Sends what would be printed or logged to nowhere."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor, status in open_descriptors().items():
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
        is_log = flags & os.O_APPEND or flags & os.O_ACCMODE == os.O_WRONLY
        if descriptor in (1, 2) or (stat.S_ISREG(status.st_mode) and is_log):
            os.dup2(nowhere, descriptor)
    sys.stdout = sys.stderr = open(nowhere, "w")
