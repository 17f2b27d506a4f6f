"""A stand-in for a stricter kernel: runs a command with some system calls forbidden.

usage: without_calls.py unshare[,mount,landlock,seccomp] COMMAND...

Default Docker forbids `unshare`. Ubuntu 24.04 lets a user call it, and then forbids `mount`.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

CALLS = {
    "x86_64": {"unshare": 272, "mount": 165, "seccomp": 317, "landlock": 444},
    "aarch64": {"unshare": 97, "mount": 40, "seccomp": 277, "landlock": 444},
}[platform.machine()]
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, FILTER_MODE = 22, 38, 2
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x50000 | errno.EPERM

steps = [(LOAD, 0, 0, 0)]
for name in sys.argv[1].split(","):
    steps += [(JUMP_IF_EQUAL, 0, 1, CALLS[name]), (RETURN, 0, 0, FAIL)]
steps.append((RETURN, 0, 0, ALLOW))
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
prctl = ctypes.CDLL(None).prctl
if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(PR_SET_SECCOMP, FILTER_MODE, program, 0, 0):
    sys.exit("no seccomp")
os.execvp(sys.argv[2], sys.argv[2:])
