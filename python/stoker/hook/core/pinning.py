"""`--pin`: each local rank takes its share of the CPUs, from plans that `stoker run` has made."""

from __future__ import annotations

import os
import sys

from .guard import guarded
from .imports import when_imported
from .local_ranks import OWN_VARIABLES, local_place, ranks_per_node
from .options import options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_POOLS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def _pin(rank: int, size: int) -> None:
    shares = options[f"pin.{min(size, int(options['pin']))}"].split(";")
    threads, _, cpus = shares[rank % len(shares)].partition(":")
    for thread in os.listdir("/proc/self/task"):
        try:
            os.sched_setaffinity(int(thread), map(int, cpus.split(",")))
        except ProcessLookupError:
            pass
    os.environ.update(dict.fromkeys(_POOLS, threads))
    for module, resize in (("torch", "set_num_threads"), ("cv2", "setNumThreads")):
        if hasattr(sys.modules.get(module), resize):
            getattr(sys.modules[module], resize)(int(threads))


def pin_at_start() -> None:
    """Before any library sizes its pool. Threads and workers inherit the CPUs."""
    if "pin" in options:
        _pin(*(local_place() or (0, 1)))
        when_imported("multiprocessing.process", _tell_spawned_ranks)


def pin_late(rank: int, world_size: int) -> None:
    """For ranks whose launcher did not say how many share the machine."""
    if "pin" in options and local_place() is None:
        size = ranks_per_node(world_size)
        local_rank = int(os.environ.get("LOCAL_RANK", rank % size))
        os.environ.update({OWN_VARIABLES[0]: str(local_rank), OWN_VARIABLES[1]: str(size)})
        _pin(local_rank, size)


def _spawned_place(process: Any) -> tuple[int, int] | None:
    target = getattr(process, "_target", None)
    if getattr(target, "__module__", "") != "torch.multiprocessing.spawn":
        return None
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "start_processes":
        frame = frame.f_back
    size = frame.f_locals.get("nprocs")
    return (process._args[1], size) if isinstance(size, int) and local_place() is None else None


def _tell_spawned_ranks(processes: Any) -> None:
    """`mp.spawn` gives a rank its number as an argument, which comes too late for its imports."""
    original = processes.BaseProcess.start
    starting: list[tuple[int, int]] = []

    def start(process: Any) -> None:
        place = _spawned_place(process)
        if place is None:
            original(process)
            return
        starting.append(place)
        os.environ.update({OWN_VARIABLES[0]: str(place[0]), OWN_VARIABLES[1]: str(place[1])})
        try:
            original(process)
        finally:
            starting.clear()
            for name in OWN_VARIABLES:
                os.environ.pop(name, None)

    def after_fork() -> None:
        if starting:
            _pin(*starting.pop())

    processes.BaseProcess.start = start
    os.register_at_fork(after_in_child=guarded(after_fork))
