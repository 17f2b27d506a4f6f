"""Kills and full disks at seeded moments: sources are untouched, and what is left is sound."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.data_files import batches, column, digest, place
from support.jobs import STOKER, Workspace, children_of, is_alive, wait_until

pytestmark = pytest.mark.slow

MOMENTS = 200
JOB = """
import os, time
end = time.monotonic() + 1.3
while time.monotonic() < end:
    if not os.fork():
        os._exit(0)
    os.wait()
    time.sleep(0.1)
print("finished")
"""


def opens_or_is_refused_by_name(work):
    done = work.stoker("report", "run")
    assert done.returncode == 0 or (done.returncode == 2 and "run" in done.stderr), done.stderr
    return done.returncode == 0


def child_named(pid, prefix):
    with contextlib.suppress(OSError):
        return next((child for n, child in children_of(pid).items() if n.startswith(prefix)), None)


@pytest.mark.parametrize("victim", ["python", "stoker-recorder"])
def test_the_job_or_the_recorder_is_killed(tmp_path, victim):
    script = tmp_path / "job.py"
    script.write_text(JOB)

    def attempt(seed):
        work, choice = Workspace(place(tmp_path, f"{seed}/x").parent), random.Random(seed)
        stoker = work.start([sys.executable, script])
        wait_until(lambda: child_named(stoker.pid, victim))
        target = os.pidfd_open(pid := child_named(stoker.pid, victim))
        # Half fall about the commit that comes each second.
        time.sleep(choice.uniform(0.96, 1.02) if seed % 2 else choice.uniform(0, 1) ** 3)
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(target, signal.SIGKILL)
        os.close(target)
        output, errors = stoker.communicate(timeout=60)
        assert not is_alive(pid)
        if victim != "python" or stoker.returncode != -signal.SIGKILL:
            assert (stoker.returncode, output) == (0, "finished\n"), errors
        return opens_or_is_refused_by_name(work)

    with ThreadPoolExecutor(10) as pool:
        assert sum(pool.map(attempt, range(MOMENTS))) > MOMENTS / 2
    assert script.read_text() == JOB


@pytest.fixture
def source(tmp_path):
    for number in range(60):
        np.savez(place(tmp_path, f"set/{number:02}.npz"), id=number, x=np.zeros(1000))
    before = digest(tmp_path / "set")
    yield tmp_path / "set"
    assert digest(tmp_path / "set") == before


def is_whole(work, pack):
    done = work.stoker("data", "verify", pack)
    assert done.returncode == 0 or (done.returncode == 2 and pack.name in done.stderr), done.stderr
    assert done.returncode or column(batches(pack, 64)) == list(range(60))
    return done.returncode == 0


def test_the_packer_is_killed_and_then_resumes(work, source):
    def packer(pack):
        return [STOKER, "data", "pack", source, "-o", pack, "--shard-size", "40kb"]

    start = time.monotonic()
    subprocess.run(packer(work.folder / "timed"), check=True, capture_output=True)
    length, cut_short = time.monotonic() - start, 0
    for seed in range(MOMENTS):
        pack = work.folder / f"pack{seed}"
        with subprocess.Popen(packer(pack), stdout=subprocess.DEVNULL) as process:
            time.sleep(random.Random(seed).uniform(0, length))
            process.kill()
        if not is_whole(work, pack):
            cut_short += 1
            subprocess.run(packer(pack), check=True, capture_output=True)
            assert is_whole(work, pack)
    assert cut_short > MOMENTS / 10


def on_small_disk(work, kilobytes, command):
    """What the command leaves in small/ is copied to its parent."""
    script = (
        f'mkdir small && mount -t tmpfs -o size={kilobytes}k none small || exit 99\n"$@"\n'
        "status=$?; cp -r small/. .; exit $status"
    )
    done = work.call(["unshare", "-rm", "sh", "-c", script, "-", *command])
    if done.returncode == 99 or "unshare:" in done.stderr:
        pytest.skip("needs a mount namespace for a small file system")
    return done


def test_the_disk_fills_under_the_recorder_the_job_or_the_packer(tmp_path, source):
    def attempt(seed):
        work, choice = Workspace(place(tmp_path, f"{seed}/x").parent), random.Random(seed)
        if seed % 3 == 0:
            command = [STOKER, "data", "pack", source, "-o", "small/pack", "--shard-size", "40kb"]
            done = on_small_disk(work, choice.randrange(4, 480), command)
            assert (done.returncode, "No space left" in done.stderr) == (2, True), done.stderr
            assert not is_whole(work, work.folder / "pack")
            return
        fill = f"sleep {choice.random()}; cat /dev/zero > small/filler; sleep 1; exit 7"
        job = ["sh", "-c", fill if seed % 3 == 1 else f"{sys.executable} -c '{JOB}'; exit 7"]
        command = [STOKER, "run", "--out", "small/run", "--", *job]
        assert on_small_disk(work, choice.randrange(4, 120), command).returncode == 7
        opens_or_is_refused_by_name(work)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(attempt, range(60)))
