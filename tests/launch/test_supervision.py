"""The job behaves as if Stoker were not there."""

import os
import pty
import select
import signal
import subprocess
import time

import pytest
from support.jobs import ENDLESS_TRAINING, JOB_PYTHON, STOKER, children_of, is_alive, wait_until

COUNTS_SIGNALS = """
    import os, signal, sys, time
    count = 0
    def on_signal(*_):
        global count
        count += 1
    signal.signal(int(sys.argv[1]), on_signal)
    print("ready", flush=True)
    open("ready", "w").close()
    while not count:
        time.sleep(0.01)
    time.sleep(0.5)
    print("count", count)
"""


class Terminal:
    def __init__(self, command, folder):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.chdir(folder)
            os.execvp(command[0], command)
        self.screen = ""

    def expect(self, text):
        deadline = time.monotonic() + 60
        while text not in self.screen:
            assert select.select([self.fd], [], [], deadline - time.monotonic())[0], self.screen
            self.screen += os.read(self.fd, 4096).decode(errors="replace")
        self.screen = self.screen.partition(text)[2]

    def type(self, text):
        os.write(self.fd, text.encode())

    def exit_code(self):
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def test_streams_and_status_pass_through(work):
    done = work.run(["sh", "-c", "cat; echo complaint >&2; exit 7"], input="typed")
    assert (done.returncode, done.stdout) == (7, "typed")
    assert done.stderr.startswith("complaint\nstoker:")


def test_the_jobs_words_are_never_read_as_options(work):
    words = ["--out", "report", "", "--", "-h", "[a,b]", "++"]
    done = work.call([STOKER, "run", "--out=run", "printf", "<%s>", *words])
    assert done.stdout == "".join(f"<{word}>" for word in words)


def test_the_job_starts_with_the_same_descriptors_signals_and_environment(work):
    inspect = "ls /proc/$$/fd; env | grep -v ^PYTHONP; exec grep -E 'Sig(Blk|Ign)' /proc/$$/status"
    setting = 'trap "" HUP CHLD; exec 5</dev/null; exec "$@" <&-'
    alone = work.call(["bash", "-c", setting, "-", "sh", "-c", inspect])
    watched = work.call(["bash", "-c", setting, "-", *work.watched(["sh", "-c", inspect])])
    assert "5" in alone.stdout.split()
    assert sorted(watched.stdout.splitlines()) == sorted(alone.stdout.splitlines())


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE])
def test_death_by_a_signal_is_passed_on_as_one(work, number):
    assert work.run(["sh", "-c", f"ulimit -c 0; kill -{int(number)} $$"]).returncode == -number


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_reaches_the_job_exactly_once(work, send, number):
    process = work.start([*work.script(COUNTS_SIGNALS), str(int(number))])
    work.wait_for("ready")
    send(process.pid, number)
    assert process.communicate(timeout=60)[0] == "ready\ncount 1\n"


def test_ctrl_c_reaches_the_job_exactly_once(work):
    terminal = Terminal(work.watched([*work.script(COUNTS_SIGNALS), "2"]), work.folder)
    terminal.expect("ready")
    terminal.type("\x03")
    terminal.expect("count 1")
    assert terminal.exit_code() == 0


def test_pdb_works_at_a_terminal(work):
    job = work.script("import os\nanswer = sum(map(os.isatty, (0, 1, 2))) * 14\nbreakpoint()\npass")
    terminal = Terminal(work.watched(job), work.folder)
    terminal.expect("(Pdb)")
    terminal.type("p answer\n")
    terminal.expect("42")
    terminal.type("c\n")
    terminal.expect("stoker:")
    assert terminal.exit_code() == 0


def test_ctrl_z_and_fg_work_in_a_shell(work):
    job = work.script(
        """
        import os
        os.symlink(f"/proc/{os.getpid()}/status", "status")
        print("wait" + "ing", flush=True)
        print("got", input().upper())
        """
    )
    terminal = Terminal(["bash", "--norc", "+o", "history", "-i"], work.folder)
    terminal.type(" ".join(work.watched(job)) + "\n")
    terminal.expect("waiting")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    # The shell waits only for its own child. Until the job has had a CPU, its read can take a key.
    wait_until(lambda: "T (stopped)" in (work.folder / "status").read_text())
    terminal.type("fg\n")
    terminal.expect("fg")
    terminal.expect("job.py")
    terminal.type("word\n")
    terminal.expect("got WORD")
    terminal.expect("stoker:")
    terminal.type("exit\n")
    assert terminal.exit_code() == 0


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interrupted_job_is_still_diagnosed(work, send, number):
    process = work.start(work.torch_script(ENDLESS_TRAINING))
    work.wait_for("training")
    send(process.pid, number)
    assert "per step" in process.communicate(timeout=60)[1]
    assert process.returncode == -number
    assert work.report()["verdict"] != "failed"
    assert work.report()["steps"]["count"] >= 60


@pytest.mark.slow
def test_report_after_lets_the_job_go_on(work):
    process = work.start(work.torch_script(ENDLESS_TRAINING), "--report-after", "1")
    assert "per step" in next(line for line in process.stderr if line.startswith("stoker:"))
    assert process.poll() is None
    (work.folder / "finish").touch()
    assert process.stdout.read() == "finished\n"
    assert process.wait(timeout=60) == 0


def test_stop_after_ends_the_whole_tree_below_a_shell_script(work):
    work.torch_script(
        """
        model, optimizer = small()
        loader = DataLoader(torch.ones(10**6, 8), batch_size=16, num_workers=2)
        batches = iter(loader)
        print(os.getpid(), *(worker.pid for worker in batches._workers), flush=True)
        for x in batches:
            learn(model, optimizer, x)
        """
    )
    work.script(f"{JOB_PYTHON} job.py\necho next stage", "launch.sh")
    done = work.run(["sh", "launch.sh"], "--stop-after", "1.5")
    pids = [int(word) for word in done.stdout.split()]
    assert (done.returncode, len(pids)) == (0, 3)
    assert not any(map(is_alive, pids))
    # A worker may complain of a trainer that ends in mid-handover, but not the other way round.
    assert "DataLoader worker" not in done.stderr
    steps = work.report()["steps"]
    assert steps["steady_count"] * steps["mean_ms"] >= 1400
    assert work.report()["job"]["stopped_by_stoker"]


def test_a_reader_sees_the_end_of_output_that_the_job_closes(work):
    process = work.start(["sh", "-c", "exec >&-; until [ -e finish ]; do sleep 0.05; done"])
    assert process.stdout.read() == ""
    assert process.poll() is None
    (work.folder / "finish").touch()
    assert process.wait(timeout=60) == 0


def test_nothing_is_left_behind(work):
    wait = 'echo "${PYTHONPATH%%:*}"; touch ready; until [ -e finish ]; do sleep 0.05; done'
    process = work.start(["sh", "-c", wait])
    work.wait_for("ready")
    helpers = children_of(process.pid).values()
    hook_folder = process.stdout.readline().strip()
    assert os.stat(hook_folder).st_mode & 0o777 == 0o700
    (work.folder / "finish").touch()
    process.wait(timeout=60)
    wait_until(lambda: not any(map(is_alive, helpers)))
    assert not os.path.exists(hook_folder)


def test_a_launchers_tasks_share_a_folder_and_only_the_first_prints(work):
    slurm = {"SLURM_JOB_ID": "55", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    second, first = (
        work.call([STOKER, "run", "true"], env={**slurm, "SLURM_PROCID": rank}) for rank in "10"
    )
    assert (second.stderr, first.stderr[:7]) == ("", "stoker:")
    assert len(list(work.folder.glob("stoker-runs/slurm-55.0/*.stoker"))) == 2


def test_each_run_gets_a_folder_of_its_own(work):
    for _ in range(2):
        subprocess.run([STOKER, "run", "true"], cwd=work.folder, check=True)
    assert len(list(work.folder.glob("stoker-runs/*/report.json"))) == 2
