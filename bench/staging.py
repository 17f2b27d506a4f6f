"""Stages a scenario's surroundings for real, and takes them away again.

Each stage gives the words to put before a command, and variables to set for it.
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from cgroups import CannotStage, child_cgroup, throttled_reads

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/stand_ins/site-packages"))
import stand_in_gpus


@contextlib.contextmanager
def inside(cgroup):
    with cgroup as group:
        yield ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(group)], {}


@contextlib.contextmanager
def busy_neighbours(folder):
    spin = [sys.executable, "-c", "while True: pass"]
    # In sessions of their own, since the scheduler may share time out between sessions.
    count = 2 * len(os.sched_getaffinity(0))
    neighbours = [subprocess.Popen(spin, start_new_session=True) for _ in range(count)]
    try:
        yield [], {}
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()


def half_a_core(folder):
    return inside(child_cgroup("cpu", {"cpu.cfs_quota_us": 50_000}, {"cpu.max": "50000 100000"}))


def little_memory(folder):
    limit = 1200 << 20
    return inside(child_cgroup("memory", {"memory.limit_in_bytes": limit}, {"memory.max": limit}))


def slow_disk(folder):
    return inside(throttled_reads(folder, 150))


def small_shm(folder):
    mount = 'mount -t tmpfs -o size=1m tmpfs /dev/shm && exec "$@"'
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        raise CannotStage("no mount namespace")
    return contextlib.nullcontext((words, {}))


def gpu(folder):
    return contextlib.nullcontext(([], stand_in_gpus.environment(Path(folder, "gpus"))))


def nothing(folder):
    return contextlib.nullcontext(([], {}))


@contextlib.contextmanager
def hidden_neighbour(folder):
    """NVML lists no process outside the container, but shows its work and its memory."""
    neighbour = {"foreign_pid": 1, "foreign_bytes": 9 << 30, "foreign_percent": 50}
    yield [], stand_in_gpus.environment(Path(folder, "gpus"), {"hides_foreign": 1, **neighbour})


_HOST = (busy_neighbours, half_a_core, little_memory, slow_disk, small_shm, nothing)
STAGES = {stage.__name__: stage for stage in (*_HOST, gpu, hidden_neighbour)}
