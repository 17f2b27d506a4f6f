"""Stages a scenario's surroundings for real, and takes them away again.

Each stage gives the words to put before a command, and variables to set for it.
"""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/stand_ins/site-packages"))
import stand_in_gpus


class CannotStage(Exception):
    pass


@contextlib.contextmanager
def child_cgroup(controller, version1, version2):
    """`version1` and `version2` are the files to write under each layout."""
    lines = [line.split(":") for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = {name: path for _, names, path in lines for name in names.split(",")}
    parent = f"/sys/fs/cgroup/{controller}{own[controller]}" if controller in own else None
    group = Path(parent or f"/sys/fs/cgroup{own.get('')}", f"stoker-bench-{os.getpid()}")
    try:
        try:
            group.mkdir()
            for name, value in (version1 if parent else version2).items():
                (group / name).write_text(str(value))
        except OSError as error:
            raise CannotStage(f"no child cgroup with {controller} limits: {error}") from None
        yield ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(group)], {}
    finally:
        for _ in range(100):
            with contextlib.suppress(OSError):
                group.rmdir()
            if not group.exists():
                break
            time.sleep(0.1)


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
    return child_cgroup("cpu", {"cpu.cfs_quota_us": 50_000}, {"cpu.max": "50000 100000"})


def little_memory(folder):
    limit = 1200 << 20
    return child_cgroup("memory", {"memory.limit_in_bytes": limit}, {"memory.max": limit})


def slow_disk(folder):
    number = os.stat(folder).st_dev
    device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}")
    if not device.exists():
        raise CannotStage(f"{folder} is on no disk")
    whole = device.resolve().parent if (device / "partition").exists() else device
    disk = (whole / "dev").read_text().strip()
    return child_cgroup(
        "blkio",
        {"blkio.throttle.read_iops_device": f"{disk} 150"},
        {"io.max": f"{disk} riops=150"},
    )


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


STAGES = {
    stage.__name__: stage
    for stage in (busy_neighbours, half_a_core, little_memory, slow_disk, small_shm, gpu, nothing)
}
