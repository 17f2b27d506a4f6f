"""Runs trials on stand-ins for the machines that users have, as this user and as another."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support.jobs import STOKER

TESTS = Path(__file__).resolve().parents[1]
TRIAL_FILES = TESTS / "safety" / "trials"
WITHOUT_CALLS = [sys.executable, str(TESTS / "tune" / "without_calls.py")]
MADE_UP_HOST = [sys.executable, str(TRIAL_FILES / "made_up_host.py")]
# The tests' own Python may lie where only its owner can read it.
ANYONES_PYTHON = "/usr/bin/python3"
USERS = [None, 65534] if os.geteuid() == 0 else [None]
MACHINES = {
    "plain": [],
    "docker": [*WITHOUT_CALLS, "unshare"],
    "ubuntu": [*WITHOUT_CALLS, "mount"],
    "no-landlock": [*WITHOUT_CALLS, "unshare,landlock"],
    "no-seccomp": [*WITHOUT_CALLS, "seccomp"],
}


@contextlib.contextmanager
def open_folder(parent=None):
    """Outside pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory(dir=parent) as name:
        os.chmod(name, 0o755)
        yield Path(name)


def give(user, *folders):
    for folder in folders if user is not None else ():
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, user, user)


def as_user(user):
    switch = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    return [] if user is None else switch


def tune(folder, job, *options, prefix=(), user=None, **more):
    """Returns what Stoker said. A job reports by failing, for a trial leaves only last words."""
    with open_folder() as programs:
        stoker = shutil.copy(STOKER, programs)
        command = [*prefix, *as_user(user), stoker, "tune", *options, "--", *job]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=300, **more
        )
    return done.stderr + done.stdout
