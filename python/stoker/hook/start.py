"""Starts the parts of the hook that need no framework."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from time import monotonic_ns

from . import frameworks
from .apply_settings import apply_settings
from .controls import apply_controls
from .core.cells import watch_cells
from .core.channel import channel
from .core.configuration import watch_parser
from .core.ending import at_end
from .core.events import GC
from .core.guard import guarded
from .core.imports import when_imported
from .core.options import options, read_options
from .core.pinning import pin_at_start
from .core.places import raising_place
from .failed_saves import watch_saves

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PR_SET_PTRACER = 0x59616D61
_SHORTEST_COLLECTION_NS = 50_000


def start(folder: str) -> None:
    read_options(folder)
    options["scratch"] = folder
    channel.connect(folder, outlives_recorder="changes_job" in options)
    channel.note("python", version=sys.version.split()[0])
    os.register_at_fork(after_in_child=guarded(channel.after_fork))
    _allow_sampling(folder)
    pin_at_start()
    apply_controls()
    apply_settings()
    _time_collections()
    atexit.register(guarded(_report_exception))
    if "stops_job" in options:
        watch_saves(folder + "/failed-saves", _note_exception)
    when_imported("IPython.core.compilerop", watch_cells)
    when_imported("subprocess", _keep_hook_in_children)
    for parser in ("yaml", "json", "tomllib"):
        when_imported(parser, watch_parser)
    when_imported("torch", _watch_torch)
    frameworks.watch()


def _watch_torch(torch: Any) -> None:
    from .torch import adapter as torch_adapter

    torch_adapter.install(torch)


def _keep_hook_in_children(subprocess: Any) -> None:
    """A launcher written in Python may overwrite PYTHONPATH, as a shell script does."""
    from .core.wrapping import observe

    def before(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        variables = os.environ if kwargs.get("env") is None else kwargs["env"]
        path = variables.get("PYTHONPATH")
        if path and options["scratch"] not in os.fsdecode(path) and len(args) <= 2:
            kwargs["env"] = {**variables, "PYTHONPATH": f"{options['scratch']}:{os.fsdecode(path)}"}

    observe(subprocess.Popen, "__init__", before)


def _allow_sampling(folder: str) -> None:
    """Under Yama a process may read only its descendants, and the recorder is not our ancestor."""
    try:
        with open("/proc/sys/kernel/yama/ptrace_scope", "rb") as setting:
            if setting.read().strip() != b"1":
                return
        import ctypes

        prctl = ctypes.CDLL(None).prctl
    except (OSError, ImportError):
        return
    supervisor = ctypes.c_ulong(int(os.path.basename(folder).split("-")[1]))

    def allow() -> None:
        prctl(_PR_SET_PTRACER, supervisor, 0, 0, 0)

    allow()
    os.register_at_fork(after_in_child=guarded(allow))


def _time_collections() -> None:
    started = 0

    @guarded
    def on_collection(phase: str, info: dict[str, int]) -> None:
        nonlocal started
        now = monotonic_ns()
        if phase == "start":
            started = now
        # Older generations' collections count however short: they show how fast the heap grows.
        elif (info["generation"] or now - started >= _SHORTEST_COLLECTION_NS) and channel.is_open():
            channel.span(GC, started, now, info["generation"])

    def stop() -> None:
        """Collections go on while the interpreter takes the hook's modules apart."""
        if on_collection in gc.callbacks:
            gc.callbacks.remove(on_collection)

    gc.callbacks.append(on_collection)
    at_end(stop)


def _both_ends(error: object) -> str:
    """A worker's error holds its whole traceback, and what matters comes last."""
    text = str(error)
    return text if len(text) < 1900 else text[:900] + "\n" + text[-1000:]


def _report_exception() -> None:
    error = getattr(sys, "last_value", None)
    if error is not None:
        _note_exception(error)


def _note_exception(error: BaseException) -> None:
    channel.note(
        "exception",
        type=type(error).__name__,
        message=_both_ends(error),
        causes=_both_ends(error.__cause__ or error.__context__ or ""),
        **raising_place(error.__traceback__),
    )
