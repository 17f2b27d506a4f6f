"""What cannot be diagnosed gets a short, true message."""

import pytest
from support.jobs import JOB_PYTHON, STOKER


def test_a_missing_command(work):
    done = work.run(["no-such-command"])
    assert (done.returncode, done.stderr) == (127, "stoker: no-such-command: command not found\n")
    assert not list(work.folder.iterdir())


def test_a_script_given_without_python(work):
    work.script("pass")
    done = work.run(["./job.py"])
    assert done.returncode == 126
    assert "stoker run -- python ./job.py" in done.stderr


def test_a_command_that_is_not_python(work):
    done = work.run(["sleep", "0.2"])
    assert (
        done.stderr
        == "stoker: UNKNOWN  no Python process was seen, so there is nothing to diagnose\n"
    )
    assert (done.returncode, work.report()["verdict"], work.report()["steps"]) == (
        0,
        "unknown",
        None,
    )


def test_a_python_that_trains_nothing(work):
    assert "did not import PyTorch" in work.run([JOB_PYTHON, "-c", "pass"]).stderr


def test_a_job_that_ends_before_its_first_step(work):
    assert "before its first step" in work.diagnose("pass")["reason"]


def test_a_crash_is_given_with_its_line(work):
    done = work.run(work.script("import json\n\njson.loads('')"))
    assert done.returncode == 1
    assert done.stderr.partition("stoker: ")[2].splitlines() == [
        "FAILED  the job exited with status 1",
        "  JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
        "  job.py:3  json.loads('')",
    ]


def test_a_crash_in_native_code(work):
    done = work.run(work.script("import ctypes\nctypes.string_at(0)"))
    assert "FAILED  the job was killed by signal 11" in done.stderr


@pytest.mark.parametrize(
    "start", [[JOB_PYTHON, "-I"], [JOB_PYTHON, "-S"], ["env", "-i", JOB_PYTHON]]
)
def test_a_python_that_skips_the_hook_is_told_so_and_sampled(work, start):
    work.script("while True:\n    sum(range(100_000))")
    work.run([*start, "job.py"], "--stop-after", "0.5")
    report = work.report()
    assert (report["verdict"], report["hot_lines"][0]["where"]["line"]) == ("unknown", 2)
    assert "without Stoker's hook" in report["reason"]


def test_an_earlier_run_is_never_overwritten(work):
    work.run(["true"])
    before = work.report()
    done = work.run(["touch", "ran"])
    assert (done.returncode, work.report()) == (2, before)
    assert "earlier run" in done.stderr
    assert not (work.folder / "ran").exists()


@pytest.mark.parametrize("seconds", ["0", "-1", "soon", "nan", "1e99"])
def test_a_bad_number_of_seconds(work, seconds):
    done = work.run(["touch", "ran"], "--stop-after", seconds)
    assert done.returncode == 2
    assert "--stop-after" in done.stderr
    assert not (work.folder / "ran").exists()


@pytest.mark.parametrize("name", ["missing", "folder", "empty"])
def test_report_names_what_it_cannot_read(work, name):
    (work.folder / "folder").mkdir()
    (work.folder / "empty").touch()
    done = work.call([STOKER, "report", name])
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"stoker: {name}: ")
