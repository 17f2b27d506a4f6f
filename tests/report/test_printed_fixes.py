"""Code and commands from the stored reports, pasted into the jobs that they were printed for."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest
from golden.store import GOLDEN, PROJECT
from support.data_files import items, write_speech


def fixes_of(case):
    return json.loads((GOLDEN / case / "expected.json").read_text())["findings"][0]["fixes"]


def edited(work, case, before, *replacements):
    """The case's job, with the code of its first fix pasted above the line that starts so."""
    folder = PROJECT / "bench" / ("cases" if case.startswith("case_") else "scenarios")
    shutil.copytree(folder, work.folder, dirs_exist_ok=True)
    text = (folder / f"{case.removeprefix('case_')}.py").read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    assert f"\n{before}" in text
    (work.folder / "job.py").write_text(
        text.replace(f"\n{before}", f"\n{fixes_of(case)[0]['code']}\n{before}", 1)
    )
    return [sys.executable, "job.py"]


def causes_after(work, command):
    variables = {"SCENARIO_SECONDS": "1.5", "SCRATCH": str(work.folder), "SW": "1.5"}
    done = work.run(command, env=variables)
    assert done.returncode == 0, done.stderr
    assert work.report()["steps"]["count"] > 5
    return [each["cause"] for each in work.report()["findings"]]


def test_seeding_each_worker(work):
    command = edited(
        work,
        "draws_in_transform",
        "plain_learner()",
        ("num_workers=2", "num_workers=2, worker_init_fn=reseed"),
    )
    assert "repeated-augmentation" not in causes_after(work, command)


def test_storing_items(work):
    command = edited(
        work,
        "reported_pandas_rows",
        "plain_learner()",
        ("100_000", "1000"),
        ("(Windows(),", "(dataset,"),
        ("\n\n\nplain_learner()", "\ndataset = Windows()\nplain_learner()"),
    )
    work.call(command, env={"SCENARIO_SECONDS": "0.1"}, check=True)
    assert len(items(work.folder / "Windows.pack")) == 1000


@pytest.mark.slow
def test_widening_the_workers_cpus(work):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    command = edited(
        work,
        "host_confined_workers",
        "plain_learner()",
        ("None if FIXED else bind", "lambda number: (bind(number), widen(number))"),
    )
    assert "narrow-affinity" not in causes_after(work, command)


@pytest.mark.slow
def test_going_round_without_cycle(work):
    own = "def for_ever(loader):\n    while True:\n        yield from loader\n"
    command = edited(
        work,
        "case_cycled_loader",
        "batches =",
        (own, ""),
        ("itertools.cycle(loader)", "for_ever(loader)"),
    )
    assert "memory-growth" not in causes_after(work, command)


@pytest.mark.slow
def test_casting_a_column(work):
    causes_after(work, edited(work, "case_arrow_lists", "loader ="))
    assert "nested lists" not in json.dumps(work.report())


def test_packing_and_inspecting(work):
    write_speech(work.folder / "samples", 20)
    commands = re.findall(r"`stoker (data .*?)`", str(fixes_of("host_slow_storage")))
    assert len(commands) == 2
    for command in commands:
        work.stoker(*shlex.split(command), check=True)
    assert len(items(work.folder / "samples.pack")) == 20
