"""Gives a forked process its own position in each file that it inherited.

Forked processes share one offset for each open file, so one's seek moves another's read. This
module imports nothing of the hook, since `stoker.pack` uses it too.
"""

from __future__ import annotations

import fcntl
import os
import stat

_KEPT_FLAGS = os.O_ACCMODE | os.O_APPEND | os.O_DIRECT | os.O_NONBLOCK | os.O_SYNC


def open_descriptors() -> dict[int, os.stat_result]:
    found = {}
    for name in os.listdir("/proc/self/fd"):
        try:
            found[int(name)] = os.fstat(int(name))
        except OSError:  # The listing's own descriptor.
            continue
    return found


def read_offsets() -> dict[int, int]:
    """The position in each readable file. Output stays shared, or writers would overwrite it."""
    descriptors = open_descriptors()
    outputs = [descriptors[each] for each in (1, 2) if each in descriptors]
    offsets = {}
    for descriptor, status in descriptors.items():
        is_file = stat.S_ISREG(status.st_mode) or stat.S_ISBLK(status.st_mode)
        if not is_file or any(os.path.samestat(status, each) for each in outputs):
            continue
        try:
            if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_WRONLY:
                offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
        except OSError:  # It has no position, or another thread has closed it.
            continue
    return offsets


def reopen_inherited_files(offsets: dict[int, int] | None = None) -> None:
    """Call in the child, before it reads anything.

    A parent that may go on reading meanwhile passes what `read_offsets()` gave before the fork.
    A file that cannot be opened again is made unreadable here: an error is better than wrong data.
    """
    for descriptor, offset in read_offsets().items():
        path = f"/proc/self/fd/{descriptor}"
        try:
            own = os.open(path, fcntl.fcntl(descriptor, fcntl.F_GETFL) & _KEPT_FLAGS)
        except OSError:
            own = os.open(path, os.O_PATH)
        else:
            os.lseek(own, (offsets or {}).get(descriptor, offset), os.SEEK_SET)
        os.dup2(own, descriptor, inheritable=os.get_inheritable(descriptor))
        os.close(own)
