"""`stoker tune` and `stoker compare --run`, on real jobs."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support.jobs import STOKER, is_alive, wait_until
from support.sandboxes import WITHOUT_CALLS

WAITING_JOB = """
class Remote(Dataset):
    def __len__(self):
        return 10**6
    def __getitem__(self, index):
        time.sleep(float(sys.argv[1]))
        return torch.ones(8)
os.makedirs("runs/today", exist_ok=True)
for name in ("best.pt", "runs/today/log"):
    with open(name, "w") as log:
        log.write("starting")
weight = torch.ones(8, requires_grad=True)
for step, x in enumerate(DataLoader(Remote())):
    (weight * x).sum().backward()
    time.sleep(0.005)
    if step == 25:
        torch.save(weight, "best.pt")
"""


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [each for child in children for each in (int(child), *descendants(child))]


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_trial(work, ending):
    stubborn = "trap '' TERM INT HUP; (setsid sleep 100 &); sleep 100"
    budget = "2" if ending is None else "60"
    tuner = subprocess.Popen(
        [STOKER, "tune", "--budget", budget, "--", "sh", "-c", stubborn],
        env={**os.environ, "TMPDIR": str(work.folder)},
        cwd=work.folder,
        start_new_session=True,
    )
    work.started.append(tuner)
    seen = []

    def both_sleep():
        try:
            seen[:] = descendants(tuner.pid)
            return [Path(f"/proc/{pid}/comm").read_text() for pid in seen].count("sleep\n") == 2
        except OSError:
            return False

    wait_until(both_sleep, seconds=20)
    if ending:
        tuner.send_signal(ending)
    tuner.wait(60)
    wait_until(lambda: not any(map(is_alive, seen)), seconds=30)


def test_a_job_that_kills_its_own_group_leaves_no_process(work):
    script = "setsid sleep 100 & echo $! > pid; sleep 0.2; kill -KILL 0"
    work.stoker("tune", "--allow-writes", "--", "sh", "-c", script)
    assert not is_alive(int((work.folder / "pid").read_text()))


def test_tune_finds_the_workers_and_keeps_what_was_there(work):
    for name in ("best.pt", "stoker.toml"):
        (work.folder / name).write_text("mine")
    job = [*work.torch_script(WAITING_JOB), "0.025"]
    result = json.loads(work.stoker("tune", "--json", "--trial-seconds", "1", "--", *job).stdout)
    workers = result["settings"]["loader.num_workers"]
    assert workers > 1
    assert result["speedup"]["low"] > 1
    assert result["changes_results"]
    assert f"num_workers = {workers}" in (work.folder / result["file"]).read_text()
    assert {(work.folder / name).read_text() for name in ("best.pt", "stoker.toml")} == {"mine"}


@pytest.mark.slow
def test_a_trial_that_ends_at_a_denied_write_counts_the_steps_before_it(work):
    job = [*work.torch_script(WAITING_JOB), "0.05"]
    done = work.call([*WITHOUT_CALLS, "unshare", STOKER, "tune", "--json", "--", *job])
    if "cannot be kept" in done.stderr:
        pytest.skip(done.stderr)
    result = json.loads(done.stdout)
    assert result["settings"]["loader.num_workers"] > 1
    assert "denied write" in result["warnings"][0]
    assert {path.name for path in work.folder.iterdir()} == {"job.py", "stoker.toml"}


@pytest.mark.slow
def test_keeping_results_leaves_the_workers_alone(work):
    job = [*work.torch_script(WAITING_JOB), "0.025"]
    assert "NO CHANGE" in work.stoker("tune", "--keep-results", "--", *job).stdout
    assert not (work.folder / "stoker.toml").exists()


@pytest.mark.slow
def test_compare_fails_a_slower_job_and_says_what_moved(work):
    job = " ".join(work.torch_script(WAITING_JOB))
    options = ["--json", "--run", "--trial-seconds", "1", "--fail-if-slower", "10"]
    done = work.stoker("compare", *options, f"{job} 0", f"{job} 0.03")
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"]) == (1, "slower")
    assert next(iter(result["moved_ms"])) == "data_wait"
    assert result["findings_new"] == ["too-few-workers"]
