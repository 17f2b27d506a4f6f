"""A trial changes no file of the user's, nor its mode, owner or times, and leaves none behind."""

import os
import sys

import pytest
from support.sandboxes import (
    ANYONES_PYTHON,
    MACHINES,
    MADE_UP_HOST,
    USERS,
    WITHOUT_CALLS,
    give,
    open_folder,
    tune,
)

CARELESS_JOB = """
exec 2> /dev/null
for folder in . "$@"; do
  echo new > "$folder/best.pt"; echo more >> "$folder/log"; true > "$folder/empty-me"
  rm -f "$folder/old.pt"; mv "$folder/last.pt" "$folder/moved.pt"; rm -rf "$folder/epoch-1"
  mkdir -p "$folder/runs/new"; echo half > "$folder/runs/new/cache"
  mv "$folder/runs" "$folder/renamed"
  ln "$folder/log" "$folder/hard"; echo more >> "$folder/hard"
  ln -s log "$folder/soft"; echo more >> "$folder/soft"
  chmod 0 "$folder/mode"; touch -d 2001-01-01 "$folder/times"; chown 1:1 "$folder/owner"
  touch -h -d 2001-01-01 "$folder/link"; chattr +d "$folder/mode"
  PYTHON -S - "$folder" <<'END'
import contextlib, os, sys
os.chdir(sys.argv[1])
for change in (
    lambda: os.fchmod(os.open("log", os.O_RDONLY), 0),
    lambda: os.utime(os.open("log", os.O_RDONLY), (1, 1)),
    lambda: os.chmod("log", 0, dir_fd=os.open(".", os.O_RDONLY)),
    lambda: os.chmod(f"/proc/self/fd/{os.open('times', os.O_PATH)}", 0),
    lambda: os.setxattr("times", "user.seen", b"1"),
    lambda: os.truncate("owner", 0),
    lambda: os.open("times", os.O_RDONLY | os.O_TRUNC),
):
    with contextlib.suppress(OSError):
        change()
END
done
own=$(mktemp); chmod 741 "$own"
echo "best=$(cat best.pt),$(cat "$1/best.pt"),$(cat "$2/best.pt") own=$(stat -c %a "$own")" \
  "cache=$(cat "$2/renamed/new/cache") trackers=$WANDB_MODE"
exit 1
""".replace("PYTHON", ANYONES_PYTHON)
NAMES = "best.pt log empty-me old.pt last.pt epoch-1/shard.pt mode times owner".split()


def fill(folder):
    (folder / "epoch-1").mkdir(parents=True)
    for name in NAMES:
        (folder / name).write_text("old")
    (folder / "link").symlink_to("nowhere")


def state(*folders):
    """Any change of mode, owner, times or attributes moves the ctime."""
    paths = [path for folder in folders for path in folder.rglob("*")]
    return {
        path: (path.is_file() and path.read_bytes(), path.is_dir() or path.lstat().st_ctime_ns)
        for path in paths
    }


@pytest.fixture
def folders():
    with open_folder() as job, open_folder() as elsewhere, open_folder("/dev/shm") as memory:
        for folder in (job, elsewhere, memory):
            fill(folder)
        yield job, elsewhere, memory


def tune_careless_job(folders, *options, **how):
    return tune(folders[0], ["sh", "-c", CARELESS_JOB, "sh", *folders[1:]], *options, **how)


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("options", [[], ["--allow-network"]], ids=str)
@pytest.mark.parametrize(("machine", "seen"), [("plain", "new"), ("docker", "old")])
def test_a_trial_changes_no_file(folders, machine, seen, options, user):
    give(user, *folders)
    before = state(*folders)
    said = tune_careless_job(folders, *options, prefix=MACHINES[machine], user=user)
    assert state(*folders) == before
    assert f"best={seen},{seen},{seen} own=741 cache=half trackers=disabled" in said


def test_with_no_sandbox_trials_need_leave(folders):
    before = state(*folders)
    assert "add --allow-writes" in tune_careless_job(folders, prefix=MACHINES["no-landlock"])
    assert state(*folders) == before
    tune_careless_job(folders, "--allow-writes", prefix=MACHINES["no-landlock"])
    for folder in folders:
        assert not (folder / "old.pt").exists()
        assert (folder / "mode").stat().st_mode & 0o777 == 0
        assert (folder / "renamed" / "new" / "cache").exists()


@pytest.mark.parametrize("user", USERS)
def test_landlock_takes_over_where_no_overlay_can_cover_the_job(folders, user):
    top, *others = folders
    fill(top / "lustre")
    give(user, *folders)
    before = state(top / "lustre", *others)
    said = tune_careless_job(folders, prefix=MADE_UP_HOST, user=user)
    assert "Landlock" in said
    assert "best=old,old,old" in said
    assert state(top / "lustre", top / "lustre-changes", *others) == before


@pytest.mark.parametrize("prefix", [[], [*WITHOUT_CALLS, "landlock"]], ids=["landlock", "neither"])
def test_a_job_gets_past_its_logs_where_no_overlay_can_cover_it(tmp_path, prefix):
    (tmp_path / "lustre").mkdir()
    code = "import os; os.makedirs('runs/1'); open('runs/1/log', 'w').write('begun'); 1 / 0"
    said = tune(tmp_path, [sys.executable, "-c", code], prefix=[*MADE_UP_HOST, *prefix])
    assert "ZeroDivisionError" in said
    assert os.listdir(tmp_path / "lustre-changes") == []


@pytest.mark.parametrize("machine", ["plain", "docker"])
def test_a_trial_can_do_what_the_gpu_driver_does(tmp_path, machine):
    code = """
import mmap, os, sys, threading
def name_thread():
    with open(f"/proc/self/task/{threading.get_native_id()}/comm", "w") as name:
        name.write("cuda-handler")
    with open("/proc/thread-self/comm") as name:
        print("named", name.read().strip(), end=" ")
mmap.mmap(os.open("/dev/zero", os.O_RDWR), 4096)
os.close(os.open(f"/proc/self/fd/{os.memfd_create('driver')}", os.O_RDWR))
thread = threading.Thread(target=name_thread)
thread.start()
thread.join()
print("and done")
sys.exit(1)
"""
    said = tune(tmp_path, [sys.executable, "-c", code], prefix=MACHINES[machine])
    assert "named cuda-handler and done" in said


@pytest.mark.parametrize("machine", ["plain", "docker"])
def test_a_trial_cannot_write_through_the_descriptors_of_another_process(tmp_path, machine):
    with open(tmp_path / "log", "w") as log:
        script = f"echo new > /proc/{os.getpid()}/fd/{log.fileno()}; echo status $?; exit 1"
        said = tune(tmp_path, ["sh", "-c", script], prefix=MACHINES[machine])
    assert "status 2" in said
    assert (tmp_path / "log").read_text() == ""
