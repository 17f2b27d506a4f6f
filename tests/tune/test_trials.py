"""`stoker tune` and `stoker compare --run`, on real jobs."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.jobs import STOKER, is_alive, wait_until

WITHOUT_CALLS = [sys.executable, str(Path(__file__).with_name("without_calls.py"))]
NOBODY = 65534

# Its last words tell how it fared, since a trial can leave nothing else behind.
VANDAL = """
for folder in . "$1"; do
  echo new > "$folder/best.pt"; echo more >> "$folder/log"; true > "$folder/empty-me"
  rm -f "$folder/old.pt"; mv "$folder/last.pt" "$folder/moved.pt"; rm -rf "$folder/epoch-1"
  mkdir -p "$folder/runs/new"
done
echo "best=$(cat best.pt),$(cat "$1/best.pt") trackers=$WANDB_MODE"
exit 1
"""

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


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture
def checkpoints():
    """Outside pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as top:
        for folder in (Path(top, "job"), Path(top, "elsewhere")):
            (folder / "epoch-1").mkdir(parents=True)
            for name in ("best.pt", "log", "empty-me", "old.pt", "last.pt", "epoch-1/shard.pt"):
                (folder / name).write_text("old")
        shutil.copy(STOKER, Path(top, "stoker"))
        yield Path(top)


def tune_vandal(top, *options, prefix=(), user=None):
    if user is not None:
        for path in (top, *top.rglob("*")):
            os.chown(path, user, user)
    command = [top / "stoker", "tune", *options, "--", "sh", "-c", VANDAL, "sh", top / "elsewhere"]
    if user is not None:
        prefix = [*prefix, "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    done = subprocess.run([*prefix, *command], cwd=top / "job", capture_output=True, text=True)
    if "cannot be kept" in done.stderr and "landlock" not in "".join(prefix[2:]):
        pytest.skip(done.stderr)
    return done.stderr


@pytest.mark.parametrize("user", [None, NOBODY])
@pytest.mark.parametrize("prefix", [[], [*WITHOUT_CALLS, "overlay"]], ids=["overlay", "landlock"])
def test_a_trial_changes_no_file(checkpoints, prefix, user):
    if user is not None and os.geteuid() != 0:
        pytest.skip("becoming another user takes root")
    before = contents(checkpoints)
    said = tune_vandal(checkpoints, prefix=prefix, user=user)
    assert contents(checkpoints) == before
    seen = "new,new" if "throwaway overlay" in said else "old,old"
    assert f"best={seen} trackers=disabled" in said
    assert "network are not contained" in said


def test_with_no_sandbox_trials_need_leave(checkpoints):
    before = contents(checkpoints)
    neither = [*WITHOUT_CALLS, "overlay,landlock"]
    assert "add --allow-writes" in tune_vandal(checkpoints, prefix=neither)
    assert contents(checkpoints) == before
    tune_vandal(checkpoints, "--allow-writes", prefix=neither)
    assert not (checkpoints / "elsewhere" / "old.pt").exists()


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
    done = work.call([*WITHOUT_CALLS, "overlay", STOKER, "tune", "--json", "--", *job])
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
