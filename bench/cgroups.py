"""Child cgroups with limits, which are removed again. They need root."""

import contextlib
import os
import time
from pathlib import Path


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
        yield group
    finally:
        for _ in range(100):
            with contextlib.suppress(OSError):
                group.rmdir()
            if not group.exists():
                break
            time.sleep(0.1)


def throttled_reads(folder, iops, bytes_per_s=10**12):
    number = os.stat(folder).st_dev
    device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}")
    if not device.exists():
        raise CannotStage(f"{folder} is on no disk")
    whole = device.resolve().parent if (device / "partition").exists() else device
    disk = (whole / "dev").read_text().strip()
    version1 = {
        "blkio.throttle.read_iops_device": f"{disk} {iops}",
        "blkio.throttle.read_bps_device": f"{disk} {bytes_per_s}",
    }
    return child_cgroup("blkio", version1, {"io.max": f"{disk} riops={iops} rbps={bytes_per_s}"})
