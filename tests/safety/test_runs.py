"""Runs do not mix or vanish, and their settings do not depend on their being recorded."""

import contextlib
import os
import shutil
import signal
import sqlite3
import struct
import subprocess
from pathlib import Path

import pytest
from support.jobs import JOB_PYTHON, STOKER, children_of, is_alive, wait_until

FRAMEWORKS_PYTHON = Path(__file__).resolve().parents[2] / "build/frameworks/bin/python"
WAITS = ["sh", "-c", "echo >> ran; until [ -e finish ]; do sleep 0.05; done"]

LAUNCHERS = {
    "slurm": ("SLURM_PROCID", "SLURM_JOB_ID=55 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2"),
    "open mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=job@1"),
    "mpich": ("PMI_RANK", "PMI_SIZE=2"),
    "torchrun": ("RANK", "WORLD_SIZE=2 MASTER_PORT=29500"),
}


def task(launcher, rank, **others):
    name, variables = LAUNCHERS[launcher]
    return {**dict(each.split("=") for each in variables.split()), name: str(rank), **others}


def commands_by_folder(work):
    folders = {}
    for path in work.folder.glob("**/*.stoker"):
        with contextlib.closing(sqlite3.connect(path)) as recording:
            (command,) = recording.execute("SELECT value FROM facts WHERE name = 'command'")
        folders.setdefault(path.parent, []).append(command[0].split(b"\0")[1].decode())
    return sorted(map(sorted, folders.values()))


def start_all(work, *runs):
    """Each is (Stoker's arguments, variables). Returns once each has run or been refused."""
    started = [work.start_alone([STOKER, "run", *words], **env) for words, env in runs]
    ran = work.folder / "ran"
    ran.touch()
    wait_until(
        lambda: len(ran.read_text()) + sum(p.poll() is not None for p in started) == len(started)
    )
    (work.folder / "finish").touch()
    statuses = [process.wait(timeout=60) for process in started]
    (work.folder / "finish").unlink()
    ran.unlink()
    return statuses


def recordings_per_folder(work):
    folders = [path.parent for path in work.folder.glob("**/*.stoker")]
    return sorted(folders.count(folder) for folder in set(folders))


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_second_run_of_one_launch_gets_a_second_folder(work, launcher):
    for _ in range(2):
        assert start_all(work, *((WAITS, task(launcher, rank)) for rank in (1, 0))) == [0, 0]
    assert recordings_per_folder(work) == [2, 2]
    assert len(list(work.folder.glob("stoker-runs/*/report.json"))) == 2


def test_ranks_find_their_run_though_one_is_ahead_or_does_more(work):
    for rank, name in [(0, "prepare"), (0, "train"), (0, "test"), (1, "train"), (1, "test")]:
        work.stoker("run", *work.script("", name + ".py"), env=task("slurm", rank))
    assert commands_by_folder(work) == [["prepare.py"], ["test.py"] * 2, ["train.py"] * 2]


def test_a_launch_does_not_fill_the_gap_in_an_earlier_one(work):
    start_all(work, (WAITS, task("torchrun", 0)))
    start_all(work, *((WAITS, task("torchrun", rank)) for rank in (1, 0)))
    assert recordings_per_folder(work) == [1, 2]


def test_the_ranks_of_a_launcher_inside_a_slurm_task_share_a_folder(work):
    ranks = [task("slurm", node, LOCAL_RANK=local) for node in (0, 1) for local in "01"]
    assert start_all(work, *((WAITS, rank) for rank in ranks)) == [0] * 4
    assert recordings_per_folder(work) == [4]


OUT = ["--out", "run", *WAITS]


def test_of_many_at_once_with_one_out_only_one_runs(work):
    assert sorted(start_all(work, *[(OUT, {})] * 6)) == [0, 2, 2, 2, 2, 2]
    assert sorted(path.suffix for path in (work.folder / "run").iterdir()) == [
        ".html",
        ".json",
        ".stoker",
    ]


def test_two_slurm_jobs_with_one_out_stay_apart(work):
    runs = [(OUT, task("slurm", rank, SLURM_JOB_ID=job)) for job in "12" for rank in (0, 1)]
    assert start_all(work, *runs) in ([0, 0, 2, 2], [2, 2, 0, 0])


def test_a_late_rank_joins_its_out_and_a_second_run_does_not(work):
    statuses = [work.run(["true"], env=task("slurm", rank)).returncode for rank in (0, 1, 0, 1)]
    assert statuses == [0, 0, 2, 2]


def test_nodes_share_an_out_with_their_own_job_only(work):
    def node(rank, port):
        return [*OUT, "--nnodes=2", f"--node-rank={rank}", f"--master-port={port}"], {}

    runs = [node(rank, port) for port in (1, 2) for rank in (0, 1)]
    assert start_all(work, *runs) in ([0, 0, 2, 2], [2, 2, 0, 0])


def isolated(flags, setup, command):
    return ["unshare", "-r", flags, "sh", "-ec", f'{setup}; exec "$@"', "-", *command]


@pytest.mark.parametrize(("program", "expected"), [("python", [1, 1]), ("script", [2])])
def test_another_host_joins_only_what_could_be_its_own_job(work, program, expected):
    python = work.script(f"import subprocess; subprocess.run({WAITS})")
    command = work.watched(python if program == "python" else WAITS)
    first = work.start_alone(isolated("-u", "hostname one", command))
    work.wait_for("ran")
    wait_until(lambda: work.stoker("report", "run").returncode == 0)
    second = work.start_alone(isolated("-u", "hostname two", command))
    wait_until(lambda: (work.folder / "ran").read_text() == "\n\n" or second.poll() is not None)
    (work.folder / "finish").touch()
    assert (first.wait(timeout=60), second.wait(timeout=60)) == (0, 0)
    assert recordings_per_folder(work) == expected


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def half_written(work):
    """A recording whose writer, which takes no locks, is in the middle of a transaction."""
    work.run(["sh", "-c", "exit 7"])
    (path,) = work.folder.glob("run/*.stoker")
    writer = sqlite3.connect(f"file:{path}?nolock=1", uri=True, isolation_level=None)
    committed = path.read_bytes()
    writer.executescript(
        """
        PRAGMA synchronous = OFF; PRAGMA cache_size = 1; BEGIN;
        UPDATE facts SET value = 9 WHERE name = 'exit_code';
        INSERT INTO sources VALUES ('filler', zeroblob(500000));
        """
    )
    assert not path.read_bytes().startswith(committed)
    yield path, writer
    writer.close()


def test_a_reader_leaves_a_live_recording_alone_where_locks_do_nothing(work, half_written):
    path, writer = half_written
    before = files_in(path.parent)
    assert work.report_from_recording()["job"]["exit_code"] == 7
    assert files_in(path.parent) == before
    writer.execute("COMMIT")
    assert writer.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert work.report_from_recording()["job"]["exit_code"] == 9


@pytest.mark.parametrize("setup", ["true", "mount --bind -o ro left left"])
def test_what_a_killed_writer_left_opens_whole_and_unchanged(work, half_written, setup):
    left = Path(shutil.copytree(half_written[0].parent, work.folder / "left"))
    before = files_in(left)
    done = work.call(isolated("-m", setup, [STOKER, "report", "left"]))
    assert "exited with status 7" in done.stdout, done.stderr
    assert files_in(left) == before


def test_a_journal_cannot_have_another_file_deleted(work, half_written):
    left = Path(shutil.copytree(half_written[0].parent, work.folder / "left"))
    precious = work.folder / "precious"
    precious.write_text("data")
    name = bytes(precious)
    with next(left.glob("*-journal")).open("ab") as journal:
        journal.write(
            struct.pack(">I", 2**18 + 1) + name + struct.pack(">II", len(name), sum(name))
        )
        journal.write(bytes.fromhex("d9d505f920a163d7"))
    assert work.report_on("left")["job"]["exit_code"] == 7
    assert precious.read_text() == "data"


STAND_IN_OPENCV = "def setNumThreads(count):\n    print('threads', count)\n"
SHOWS_SETTINGS = "import gc, sys, cv2; print(gc.get_threshold()[0]); sys.exit(3)"
SETTINGS = ["--set", "gc.threshold=5000", "--set", "threads.opencv=1"]
FULL = "mount -t tmpfs -o size=64k none {0}; cat /dev/zero > {0}/filler 2> /dev/null || true"
NOWHERE_TO_RECORD = {
    "a file in the way": ("touch stoker-runs", []),
    "read-only": ("mkdir stoker-runs; mount -t tmpfs -o ro none stoker-runs", []),
    "full": ("mkdir stoker-runs; " + FULL.format("stoker-runs"), []),
    "full --out": ("mkdir disk; " + FULL.format("disk"), ["--out", "disk/run"]),
    "full TMPDIR too": (
        f"mkdir stoker-runs; {FULL.format('stoker-runs')}; {FULL.format('/dev/shm')};"
        "export TMPDIR=$PWD/stoker-runs",
        [],
    ),
}


@pytest.mark.parametrize("fault", NOWHERE_TO_RECORD)
def test_settings_apply_where_nothing_can_be_recorded(work, fault):
    setup, options = NOWHERE_TO_RECORD[fault]
    work.script(STAND_IN_OPENCV, "cv2.py")
    job = ["sh", "-c", 'echo "${PYTHONPATH%%:*}"; sleep 0.3; exec "$@"', "-"]
    command = [STOKER, "run", *SETTINGS, *options, "--", *job, *work.script(SHOWS_SETTINGS)]
    done = work.call(isolated("-m", setup, command))
    hook_folder, *shown = done.stdout.splitlines()
    assert (done.returncode, shown) == (3, ["threads 1", "5000"]), done.stderr
    assert "unwatched" in done.stderr or "nothing was recorded" in done.stderr
    assert not os.path.exists(hook_folder)


def test_a_loader_setting_applies_where_nothing_can_be_recorded(work):
    (work.folder / "stoker-runs").touch()
    job = work.torch_script(
        """
        import multiprocessing
        print({len(multiprocessing.active_children()) for _ in DataLoader(range(40))})
        """
    )
    assert work.stoker("run", "--set", "loader.num_workers=1", *job).stdout == "{1}\n"


def test_settings_reach_a_process_that_starts_after_the_recorder_has_died(work):
    work.script(STAND_IN_OPENCV, "cv2.py")
    work.script(SHOWS_SETTINGS)
    script = f'echo "${{PYTHONPATH%%:*}}"; {WAITS[2]}; {JOB_PYTHON} job.py'
    process = work.start(["sh", "-c", script], *SETTINGS)
    os.utime(process.stdout.readline().strip(), (0, 0))
    recorder = children_of(process.pid)["stoker-recorder"]
    os.kill(recorder, signal.SIGKILL)
    wait_until(lambda: not is_alive(recorder))
    subprocess.run([STOKER, "run", "true"], cwd=work.folder, check=True)  # It clears old folders.
    (work.folder / "finish").touch()
    assert process.stdout.read() == "threads 1\n5000\n"


TENSORFLOW_ON_STAND_IN_GPUS = """
import sys, tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context
names = [b"/physical_device:CPU:0", b"/physical_device:GPU:0", b"/physical_device:GPU:1"]
pywrap_tfe.TF_ListPhysicalDevices = lambda: names
gpus = tf.config.list_physical_devices("GPU")
def show():
    options = context.context().config.gpu_options
    limits = [list(gpu.memory_limit_mb) for gpu in options.experimental.virtual_devices]
    print(options.allow_growth, limits)
show()
for gpu in gpus:
    tf.config.experimental.set_memory_growth(gpu, True)
show()
tf.config.set_visible_devices(gpus[1], "GPU")
show()
for sizes in [100], [3000, 1000]:
    parts = [tf.config.LogicalDeviceConfiguration(size) for size in sizes]
    tf.config.set_logical_device_configuration(gpus[1], parts)
    show()
"""


@pytest.mark.slow
def test_gpu_memory_caps_tensorflow_whatever_the_script_configures(work):
    work.script(TENSORFLOW_ON_STAND_IN_GPUS)
    done = work.run([FRAMEWORKS_PYTHON, "job.py"], "--gpu-memory", "2G")
    assert done.stdout.splitlines() == [
        "False [[2048.0], [2048.0]]",
        "True [[2048.0], [2048.0]]",
        "True [[2048.0]]",
        "False [[100.0]]",
        "False [[1536.0, 512.0]]",
    ], done.stderr


# What TensorFlow does with the two settings, in the few lines that matter.
STAND_IN_TENSORFLOW = """
import sys, types
class Limits(list):
    def add(self):
        self.append(types.SimpleNamespace(memory_limit_mb=[]))
class Context:
    def _compute_gpu_options(self):
        experimental = types.SimpleNamespace(virtual_devices=Limits())
        return types.SimpleNamespace(visible_device_list="0", experimental=experimental)
sys.modules["tensorflow.python.eager.context"] = sys.modules[__name__]
divided = []
def set_memory_growth(gpu, enable):
    if divided:
        raise ValueError("Cannot set memory growth on device when virtual devices configured")
config = types.SimpleNamespace(
    list_physical_devices=lambda kind: ["GPU:0"],
    LogicalDeviceConfiguration=int,
    set_logical_device_configuration=lambda gpu, parts: divided.append(gpu),
)
"""


def test_gpu_memory_lets_a_script_set_memory_growth(work):
    work.script(STAND_IN_TENSORFLOW, "tensorflow.py")
    job = work.script(
        """
        import tensorflow as tf
        tf.set_memory_growth("GPU:0", True)
        print(tf.Context()._compute_gpu_options().experimental.virtual_devices[0].memory_limit_mb)
        """
    )
    done = work.run(job, "--gpu-memory", "2G")
    assert (done.returncode, done.stdout) == (0, "[2048.0]\n"), done.stderr
