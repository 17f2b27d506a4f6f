"""Applies `stoker run --set`. src/settings/settings.cc lists the settings and checks them."""

from __future__ import annotations

import gc
import os
import sys
from time import monotonic

from .core.channel import channel
from .core.imports import when_imported
from .core.options import options
from .core.settings import note_applied, refuse, wanted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PREFIX = "set:"
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


def apply_settings() -> None:
    _note_room_for_batches()
    if "divert_writes_to" in options:
        from .core.diverted_writes import divert_denied_writes

        divert_denied_writes(options["divert_writes_to"])
    for name, value in options.items():
        if name.startswith(_PREFIX):
            key = name[len(_PREFIX) :]
            wanted[key] = value
            channel.note("setting", key=key, value=value)
    if not wanted:
        return
    for key in ("threads.blas", "debug.launch_blocking", "cpu.pin"):  # These come by other ways.
        if key in wanted:
            note_applied(key)
    if "gc.threshold" in wanted:
        gc.set_threshold(int(wanted["gc.threshold"]))
        note_applied("gc.threshold")
    if "gc.collect_interval_s" in wanted:
        _ration_collections(int(wanted["gc.collect_interval_s"]))
    if wanted.get("malloc.keep") == "true":
        _keep_freed_memory()
    if "threads.opencv" in wanted:
        when_imported("cv2", _limit_opencv)
    # The adapter is imported once PyTorch is whole, and before it wraps anything.
    when_imported(f"{__package__}.torch.adapter", _apply_to_torch)


def _note_room_for_batches() -> None:
    try:
        space = os.statvfs("/dev/shm")
    except OSError:
        return
    if space.f_blocks:
        channel.note("shm", free_bytes=space.f_bavail * space.f_frsize)


def _keep_freed_memory() -> None:
    """glibc maps each large block afresh, and gives back the top of its heap."""
    import ctypes

    if any(
        name in os.environ.get("LD_PRELOAD", "") for name in ("jemalloc", "tcmalloc", "mimalloc")
    ):
        refuse("malloc.keep", "the job uses another allocator than glibc's")
    elif (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)) and mallopt(_M_MMAP_MAX, 0):
        mallopt(_M_TRIM_THRESHOLD, -1)
        note_applied("malloc.keep")
    else:
        refuse("malloc.keep", "the C library is not glibc")


def _ration_collections(interval_s: int) -> None:
    collect = gc.collect
    callers: dict[tuple[str, int], float] = {}

    # By caller, so that a call in the loop cannot use up the turn of one that frees a model.
    def rationed(generation: int = 2) -> int:
        frame = sys._getframe().f_back
        caller = (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)
        if monotonic() < callers.get(caller, 0):
            note_applied("gc.collect_interval_s")
            return 0
        callers[caller] = monotonic() + interval_s
        return collect(generation)

    gc.collect = rationed


def _limit_opencv(cv2: Any) -> None:
    if hasattr(cv2, "setNumThreads"):
        cv2.setNumThreads(int(wanted["threads.opencv"]))
        note_applied("threads.opencv")


def _apply_to_torch(_adapter: Any) -> None:
    from .torch import settings as torch_settings

    torch_settings.install(sys.modules["torch"])
