"""A process that runs some of the job's code and leaves no trace in the job."""

from __future__ import annotations

import builtins
import ctypes
import gc
import io
import mmap
import multiprocessing
import os
import pickle
import random
from collections.abc import Callable, Iterator
from typing import Any

from ...core.channel import channel
from ..wrapping import torch
from .hazards import Hazard
from .isolation import Inheritance, Isolation, silence_output

PATIENCE_S = 30
_LARGEST_COPY = 1 << 26
_MAP_FIXED = 0x10

Task = Callable[[Isolation], Iterator[Any]]


class SideProcess:
    """Runs a generator there, and gives what it yields here."""

    def __init__(self, task: Task, inherited: Inheritance, context: Any = None) -> None:
        context = context or multiprocessing.get_context("fork")
        is_forked = context.get_start_method() == "fork"
        self._results, sender = context.Pipe(duplex=False)
        arguments = (task, inherited if is_forked else None, random.getstate(), sender)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        with sender:
            self._process.start()

    def receive(self) -> Any:
        if not self._results.poll(PATIENCE_S):
            raise Hazard("stalls", str(PATIENCE_S))
        try:
            result = pickle.loads(self._results.recv_bytes())
        except EOFError:
            raise Hazard("crashes") from None
        if isinstance(result, Hazard):
            raise result
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._results.close()


def _serve(task: Task, inherited: Inheritance | None, random_state: Any, sender: Any) -> None:
    try:
        channel.enabled = False
        gc.disable()  # The trainer's garbage may delete files as it goes.
        random.setstate(random_state)  # Python seeds it anew at a fork.
        torch.set_num_threads(1)
        isolation = Isolation(inherited)
        if inherited:
            isolation.forbid_gpu()
        silence_output()
        _discard_appends()
        _unshare_memory()
        for result in task(isolation):
            sender.send_bytes(pickle.dumps(result))
    except BaseException as error:
        hazard = error if isinstance(error, Hazard) else Hazard("fails", type(error).__name__)
        sender.send_bytes(pickle.dumps(hazard))
    finally:
        os._exit(0)


def _discard_appends() -> None:
    real_open = io.open

    def open_file(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        is_log = "a" in mode and "+" not in mode
        return real_open(os.devnull if is_log else file, mode, *args, **kwargs)

    builtins.open = io.open = open_file


def _unshare_memory() -> None:
    """Shared memory is swapped for a copy. A write to what is too large for that is a crash."""
    libc = ctypes.CDLL(None)
    with open("/proc/self/maps", "rb") as maps:
        spans = [fields[0] for fields in map(bytes.split, maps) if fields[1] == b"rw-s"]
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        for span in spans:
            low, high = (int(each, 16) for each in span.split(b"-"))
            address, size = ctypes.c_void_p(low), ctypes.c_size_t(high - low)
            if size.value > _LARGEST_COPY:
                libc.mprotect(address, size, mmap.PROT_READ)
                continue
            try:
                content = os.pread(memory.fileno(), size.value, low)
            except OSError:  # It is a device's, or lies past its file's end.
                continue
            access = mmap.PROT_READ | mmap.PROT_WRITE
            flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
            libc.mmap(address, size, access, flags, -1, ctypes.c_long(0))
            ctypes.memmove(address, content, len(content))
