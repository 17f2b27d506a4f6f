"""Runs jobs under staged conditions, forked from one process that has imported PyTorch."""

import atexit
import contextlib
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from cgroups import throttled_reads

HERE = Path(__file__).resolve().parent
SCENARIOS = HERE.parent / "scenarios"
STAND_INS = HERE.parents[1] / "tests" / "stand_ins" / "site-packages"
STOKER = os.environ.get("STOKER", str(Path(sys.executable).with_name("stoker")))


def script_of(job):
    """ "NAME ARGS" is a scenario, and "KNOB=VALUE ..." is job.py."""
    first, *rest = job.split()
    return (
        [str(HERE / "job.py"), first, *rest]
        if "=" in first
        else [str(SCENARIOS / f"{first}.py"), *rest]
    )


@contextlib.contextmanager
def small_files(parent):
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        for number in range(200):
            with open(f"{folder}/{number}", "wb") as file:
                file.write(os.urandom(8192))
                file.flush()
                os.fsync(file.fileno())
        yield folder


@contextlib.contextmanager
def staged(job):
    """Yields the job's script, its folder, and a function for its process to call first."""
    knobs = dict(word.split("=") for word in job.split() if "=" in word)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        if "files" in knobs:
            parent = "/dev/shm" if knobs["files"] == "memory" else None
            job += " files=" + stack.enter_context(small_files(parent))
        iops = knobs.get("iops")
        group = iops and stack.enter_context(throttled_reads(folder, iops))
        for _ in range(int(knobs.get("hogs", 0))):
            hog = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(hog.kill)

        def enter():
            if "cpus" in knobs:
                os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(knobs["cpus"])])
            if group:
                (group / "cgroup.procs").write_text(str(os.getpid()))

        yield script_of(job), folder, enter


def folder_of(parent, job):
    return parent / re.sub(r"\W+", "-", job)


def environment(seconds):
    return {**os.environ, "PYTHONPATH": str(STAND_INS), "SCENARIO_SECONDS": str(seconds)}


def record(job, out, seconds):
    shutil.rmtree(out, ignore_errors=True)
    with staged(job) as (script, folder, enter):
        subprocess.run(
            [STOKER, "run", "--out", out, "--", sys.executable, *script],
            cwd=folder,
            env=environment(seconds),
            preexec_fn=enter,
            capture_output=True,
            check=True,
        )


def override_loaders(settings):
    from torch.utils.data import DataLoader

    original = DataLoader.__init__

    def init(self, *args, **kwargs):
        original(self, *args, **{**kwargs, **settings})

    DataLoader.__init__ = init


def step_ms(job, seconds, loader_settings=None, warmup_steps=0):
    """By the job's own stopwatch, without Stoker."""
    import torch._dynamo  # noqa: F401 (the first optimizer would import it, in every child)

    with staged(job) as (script, folder, enter):
        sys.stdout.flush()
        if (pid := os.fork()) == 0:
            try:
                enter()
                os.chdir(folder)
                os.dup2(os.open("output", os.O_WRONLY | os.O_CREAT), 1)
                os.environ.update(environment(seconds), STOPWATCH="stopwatch.json")
                sys.path[:0] = [str(SCENARIOS), str(STAND_INS)]
                sys.argv = script
                sys.stderr = sys.stdout
                atexit._clear()
                __import__("common").WARMUP_STEPS += warmup_steps
                if loader_settings is not None:
                    override_loaders(loader_settings)
                runpy.run_path(script[0], run_name="__main__")
                atexit._run_exitfuncs()
                for child in sys.modules["multiprocessing"].active_children():
                    child.kill()
                    child.join()
            except BaseException:
                traceback.print_exc(file=sys.__stderr__)
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        return json.loads(Path(folder, "stopwatch.json").read_text())["step_ms"]
