"""Stacks are read from real programs, under every Python that can be found."""

import collections
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.recordings import read_samples

BUILT = Path(__file__).resolve().parents[2] / "build" / "pythons"


def holds_in(python, condition):
    program = f"import sys, sysconfig; print(bool({condition}))"
    return subprocess.check_output([python, "-c", program], text=True) == "True\n"


def is_supported(python):
    return holds_in(python, "(3, 10) <= sys.version_info[:2] <= (3, 15)")


FOUND = [
    *sorted(Path.home().glob(".pyenv/versions/*/bin/python")),
    *Path("/usr/bin").glob("python3"),
    *sorted(BUILT.glob("*/bin/python")),
]
OTHERS = {str(python): is_supported(python) for python in FOUND}


def other_pythons(supported):
    chosen = [python for python, answer in OTHERS.items() if answer == supported]
    return [pytest.param(python, marks=pytest.mark.slow) for python in chosen]


every_python = pytest.mark.parametrize("python", [sys.executable, *other_pythons(True)])


def leaves(samples):
    return collections.Counter(sample.stack[-1].function for sample in samples)


@every_python
def test_a_stack_is_exactly_what_python_says_it_is(work, python):
    work.script(
        """
        import json, sys, time, traceback

        def 잠들다():
            print(json.dumps([list(f)[:3] for f in traceback.extract_stack()])); time.sleep(0.7)

        def recurse(depth):
            return recurse(depth - 1) if depth else next(generate())

        def generate():
            yield from map(lambda _: Holder(), [0])

        class Holder:
            def __init__(self):
                try:
                    raise ValueError
                except ValueError:
                    exec("\\n" * 400 + "[잠들다() for _ in [0]]")

        recurse(
            300
        )
        """,
        "학습 😀.py",
    )
    expected = json.loads(work.run([python, "학습 😀.py"]).stdout)
    samples = read_samples(work.folder / "run")
    stack = collections.Counter(sample.stack for sample in samples).most_common(1)[0][0]
    assert [list(frame) for frame in stack] == expected


@every_python
def test_samples_carry_the_kernels_state_and_the_gil(work, python):
    work.script(
        """
        import hashlib, threading, time

        def interpret(): return sum(range(100_000))
        def native(data=bytes(10**7)): hashlib.sha512(data)
        def sleep(): time.sleep(0.1)
        def wait(lock=threading.Lock()): lock.acquire(timeout=0.1)

        for work in (interpret, native, sleep, wait):
            end = time.monotonic() + 0.5
            while time.monotonic() < end:
                work()
        """
    )
    work.run([python, "job.py"])
    seen = collections.defaultdict(collections.Counter)
    for sample in read_samples(work.folder / "run"):
        state = sample.state.replace("waiting for a cpu", "running")
        seen[sample.stack[-1].function][state, sample.gil] += 1
    assert {
        name: seen[name].most_common(1)[0][0] for name in ("interpret", "native", "sleep", "wait")
    } == {
        "interpret": ("running", "held"),
        "native": ("running", "released"),
        "sleep": ("asleep", "released"),
        "wait": ("waiting for a lock", "released"),
    }


@every_python
def test_stacks_that_change_quickly_get_their_true_share(work, python):
    """Each phase lasts for milliseconds. docs/run.md gives the bias in shorter ones."""
    work.script(
        """
        import json
        from time import monotonic

        ENCODER, NESTED = json.JSONEncoder(indent=1), [{"a": [{"b": [1, 2]}]}] * 20

        def leaf(n): return n if n < 2 else leaf(n - 1) + next(leaf(k) for k in [n - 2])
        def churn():
            for _ in range(20): leaf(9), sum(1 for _ in ENCODER.iterencode(NESTED))
        def steady(): sum(range(240_000))

        spent = {churn: 0, steady: 0}
        while sum(spent.values()) < 5:
            for work in spent:
                start = monotonic()
                work()
                spent[work] += monotonic() - start
        print(spent[churn] / sum(spent.values()))
        """
    )
    true_share = float(work.run([python, "job.py"]).stdout)
    samples = read_samples(work.folder / "run")
    seen = collections.Counter(s.stack[1].function for s in samples if len(s.stack) > 1)
    # Six standard errors of 450 samples.
    assert seen["churn"] / (seen["churn"] + seen["steady"]) == pytest.approx(true_share, abs=0.14)


@every_python
def test_code_that_is_freed_as_it_is_read_leaves_no_other_memory_in_the_recording(work, python):
    work.script(
        """
        import random, time

        def hold(): return ["private" * 5 + str(n) for n in range(10, 18)]
        # Code of many sizes lies at many addresses, so few samples find it in the cache.
        templates = [compile("sum(range(length))" + ";a=1" * n, "", "exec") for n in range(50)]
        end = time.monotonic() + 2
        while time.monotonic() < end:
            n = random.randrange(10, 100)
            names = dict(co_filename="passing" * 5 + str(n), co_name="fleeing" * 5 + str(n))
            length = 30_000 if n == 10 else 300  # Some of it lasts long enough to be read.
            code = random.choice(templates).replace(**names, co_firstlineno=n)
            exec(code)
            del code, names
            kept = hold()
            sum(range(300))
            del kept
        """
    )
    work.run([python, "job.py"])
    stacks = [sample.stack for sample in read_samples(work.folder / "run")]
    texts = {text for stack in stacks for frame in stack for text in (frame.file, frame.function)}
    assert any(text.startswith("passing") for text in texts)
    assert [text for text in texts if "private" in text or not text.isprintable()] == []


@every_python
def test_code_in_the_place_of_freed_code_is_not_taken_for_it(work, python):
    work.script(
        """
        import time

        brief = compile("time.sleep(0.015); a = 1", "brief", "exec")
        lasting = compile("a = 1; time.sleep(0.1)", "lasting", "exec")
        for line in range(1, 17):
            exec(brief.replace(co_firstlineno=line))
            exec(lasting.replace(co_firstlineno=line))
        """
    )
    work.run([python, "job.py"])
    files = collections.Counter(s.stack[-1].file for s in read_samples(work.folder / "run"))
    # It has 15% of the other's time.
    assert files["brief"] < 0.4 * files["lasting"]


@every_python
def test_forked_children_are_followed_through_a_shell(work, python):
    work.script(
        """
        import os, time
        def in_child(): time.sleep(1.5)
        if os.fork() == 0:
            in_child()
        else:
            os.wait()
        """
    )
    work.run(["sh", "-c", f"sleep 0.1; exec {python} job.py"])
    assert leaves(read_samples(work.folder / "run"))["in_child"] > 10


@pytest.mark.parametrize("python", other_pythons(False))
def test_an_unknown_python_is_reported_and_runs_untouched(work, python):
    done = work.run([python, "-c", "import time; time.sleep(0.5); print('ran')"])
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert done.stderr.startswith("stoker: UNKNOWN")
    missing = {each["what"]: each["why"] for each in work.report()["not_measured"]}
    assert "older than 3.10" in missing["source lines"]
    assert not read_samples(work.folder / "run")
