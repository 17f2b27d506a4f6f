"""`--stop-after` lets the job save, and says so if it did not."""

import textwrap

import pytest
from support.jobs import JOB_PYTHON, is_alive

PREAMBLE = "import os, signal, subprocess, sys, time\nfrom stand_in_trainer import save, train\n"
TRAIN = f"{JOB_PYTHON} job.py"

SAVES_WITH_TORCH = """
import signal
stop = []
signal.signal(signal.SIGTERM, lambda *_: stop.append(1))
model = nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
batches = iter(DataLoader(torch.ones(10**5, 8), 4, num_workers=1))
while not stop:
    learn(model, optimizer, next(batches))
    time.sleep(0.02)
print("SIGTERM: saving", flush=True)
"""


def job(work, text="train(); save()", name="job.py"):
    return work.script(PREAMBLE + textwrap.dedent(text), name)


def stop(work, command, *options):
    if isinstance(command, str):
        work.script(command, "run.sh")
        command = ["bash", "run.sh"]
    return work.run(command, "--stop-after", "0.3", *options)


def text_of(work, name):
    return (work.folder / name).read_text()


def assert_clean(work, done):
    assert done.returncode == 0, done.stderr[-2000:]
    assert work.report()["job"]["stopped_by_stoker"]
    assert work.report()["verdict"] != "failed"


def last_words(done):
    return done.stderr.splitlines()[-1]


def test_pytorch_behind_tee_keeps_its_workers_its_pipe_and_its_copy(work):
    work.torch_script(
        SAVES_WITH_TORCH
        + textwrap.dedent("""
        for _ in range(10):
            next(batches)
        torch.save(model.state_dict(), "last.pt")
        print("copy status", os.system("sleep 1 && cp last.pt backup.pt"))
        """)
    )
    assert_clean(work, stop(work, f"{TRAIN} 2>&1 | tee train.log"))
    assert text_of(work, "train.log").endswith("SIGTERM: saving\ncopy status 0\n")
    assert (work.folder / "backup.pt").read_bytes() == (work.folder / "last.pt").read_bytes()


@pytest.mark.parametrize(
    "saving",
    ["torch.save({}, 'no/last.pt')", "import atexit; atexit.register(torch.save, {}, 'no/a.pt')"],
    ids=["raised", "exit status 0"],
)
def test_a_failed_torch_save_is_reported_from_behind_tee(work, saving):
    work.torch_script(SAVES_WITH_TORCH + saving)
    done = stop(work, f"{TRAIN} 2>&1 | tee train.log")
    assert (done.returncode, work.report()["verdict"]) == (1, "failed")
    assert "RuntimeError" in work.report()["job"]["exception"]
    assert "did not stop cleanly" in last_words(done)
    assert work.report()["steps"]["count"] >= 5


RELAY = """
for _ in range(2):
    child = subprocess.Popen([sys.executable, "job.py"], stdout=subprocess.PIPE)
    with open("train.log", "wb", buffering=0) as log:
        log.writelines(child.stdout)
    child.wait()
"""

WRAPPERS = {
    "slow pipe": f"{TRAIN} | (sleep 0.2; cat) | sort -r | tac | tac > train.log; touch later",
    "process substitution": f"{TRAIN} > >(tee train.log); touch later",
    "exec": f"exec > >(tee train.log) 2>&1; exec {TRAIN}",
    "the shell reads": f'while read -r x; do echo "$x"; done < <({TRAIN}) > train.log',
    "loop": f"for seed in 1 2; do {TRAIN} > train.log; touch later; done",
    "retry": f"until {TRAIN} > train.log && false; do touch later; done",
    "nested": f"timeout 200 sh -c '{TRAIN} | cat > train.log; touch later'; touch later",
    "monitor": f"sleep 200 & {TRAIN} > train.log & wait; touch later",
    "trap that waits": f"trap 'wait; exit' TERM; sleep 200 & {TRAIN} > train.log & wait",
    "trap that goes on": f"trap : TERM; while :; do {TRAIN} >> train.log; done",
    "python": f"{JOB_PYTHON} relay.py; touch later",
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_lets_the_trainer_save_and_goes_no_further(work, wrapper):
    job(work, "time.sleep(0.5); signals = train(); save(); assert len(signals) == 1")
    job(work, RELAY, "relay.py")
    assert_clean(work, stop(work, WRAPPERS[wrapper]))
    assert sorted(text_of(work, "train.log").split()) == ["saved"] + ["saving"] * 20_000
    (trainer,) = text_of(work, "started").split()
    assert not is_alive(trainer)
    assert not (work.folder / "later").exists()


@pytest.mark.parametrize("event", ["EXIT", "TERM"])
def test_a_trap_runs_after_the_save_and_keeps_its_pipe(work, event):
    job(work)
    trap = f"trap 'sleep 1; cp last.pt job.py kept; echo copied; exit 1' {event}"
    assert_clean(work, stop(work, f"mkdir kept; exec > >(tee log); {trap}; {TRAIN}; touch later"))
    assert text_of(work, "kept/last.pt") == "weights"
    assert text_of(work, "log").endswith("saved\ncopied\n")
    assert not (work.folder / "later").exists()


COPY = "sleep 1.5; cp last.pt backup.pt"
HELPERS = {
    "background": f"train(); save(); os.system('({COPY}) &')",
    "own session": (
        f"train(); save(); subprocess.Popen({COPY!r}, shell=True, start_new_session=True)"
    ),
    "started earlier": f"""
        subprocess.Popen('until [ -e last.pt ]; do sleep 0.1; done; {COPY}', shell=True)
        train(); save()
    """,
}


@pytest.mark.parametrize("helper", HELPERS)
def test_a_helper_that_outlives_the_trainer_may_finish(work, helper):
    command = job(work, HELPERS[helper])
    assert_clean(work, stop(work, command))
    assert text_of(work, "backup.pt") == "weights"


def test_a_server_that_the_trainer_started_is_ended(work):
    command = job(work, "print(subprocess.Popen(['sleep', '200']).pid); train()")
    done = stop(work, command, "--stop-grace", "3")
    assert_clean(work, done)
    assert not is_alive(done.stdout.strip())


@pytest.mark.parametrize("wrapper", [f"exec {TRAIN}", f"{TRAIN} | cat; true"])
@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("train(handles_sigterm=False)", 0),
        ("train(); sys.exit(143)", 0),
        ("train(); os._exit(3)", 3),
        ("train(); os.kill(os.getpid(), signal.SIGKILL)", 137),
        ("train(); os.system('(sleep 0.2; cp missing backup.pt) &')", 1),
    ],
)
def test_the_exit_status_says_whether_it_stopped_cleanly(work, wrapper, text, status):
    job(work, text)
    done = stop(work, wrapper)
    assert done.returncode == status, done.stderr
    assert ("did not stop cleanly" in last_words(done)) == (status != 0)
    assert (work.report_from_recording()["verdict"] == "failed") == (status != 0)


@pytest.mark.parametrize(
    "text",
    [
        "signal.signal(signal.SIGTERM, signal.SIG_IGN); train(handles_sigterm=False)",
        "train(); time.sleep(200)",
        "train(); os.system('sleep 200 &')",
    ],
)
def test_being_killed_after_the_grace_period_is_not_clean(work, text):
    job(work, text)
    done = stop(work, f"{TRAIN} | cat", "--stop-grace", "1")
    assert done.returncode == 124
    assert "was killed" in last_words(done)


def test_a_save_that_is_still_writing_is_given_longer(work):
    saving = """
        train()
        with open("last.pt", "wb", buffering=0) as file:
            for _ in range(50):
                file.write(bytes(200_000))
                time.sleep(0.1)
    """
    assert_clean(work, stop(work, job(work, saving), "--stop-grace", "3"))
    assert (work.folder / "last.pt").stat().st_size == 10_000_000


def test_a_job_that_hung_did_not_stop_cleanly(work):
    hangs = """
        model, optimizer = small()
        for _ in range(30):
            learn(model, optimizer, torch.ones(4, 8))
        time.sleep(200)
    """
    done = work.run(work.torch_script(hangs), "--stop-after", "200", "--hang-after", "3")
    assert (done.returncode, work.report()["verdict"]) == (124, "hung")
    assert "because it hung" in last_words(done)


def test_a_launcher_cannot_kill_the_rank_that_is_still_saving(work):
    job(work, "train(sys.argv[1] == '0'); save(seconds=1.5)")
    launcher = """
        ranks = [subprocess.Popen([sys.executable, "job.py", rank]) for rank in "01"]
        while all(rank.poll() is None for rank in ranks):
            time.sleep(0.01)
        for rank in ranks:
            rank.kill()
    """
    assert_clean(work, stop(work, job(work, launcher, "launcher.py")))
    assert text_of(work, "last.pt") == "weights"


@pytest.mark.parametrize("forwards", ["other.terminate()", "pass"])
def test_a_rank_that_another_started_is_signalled_once(work, forwards):
    ranks = f"""
        other = None if sys.argv[1:] else subprocess.Popen([sys.executable, "job.py", "1"])
        signals = train()
        if other:
            time.sleep(0.2)
            {forwards}
            sys.exit(other.wait())
        save(seconds=1.5)
        assert len(signals) == 1
    """
    assert_clean(work, work.run(job(work, ranks), "--stop-after", "1.5"))
    assert text_of(work, "last.pt") == "weights"


def test_a_trainer_that_cannot_be_traced_still_saves_and_is_judged(work):
    # A process has one tracer at most, so this stands in for a system that forbids tracing.
    traced = """
        import ctypes
        libc, trainer = ctypes.CDLL(None), os.getpid()
        libc.prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)
        if os.fork() == 0:
            assert libc.ptrace(0x4206, trainer, None, None) == 0
            while os.WIFSTOPPED(status := os.waitpid(trainer, 0)[1]):
                libc.ptrace(7, trainer, None, ctypes.c_long(os.WSTOPSIG(status)))
            os._exit(0)
        train(); save(); sys.exit(3)
    """
    job(work, traced)
    assert stop(work, f"{TRAIN} | tee log; touch later").returncode == 3
    assert text_of(work, "log").endswith("saved\n")
    assert not (work.folder / "later").exists()


def test_the_tasks_of_one_job_are_stopped_together(work):
    command = " ".join(work.watched(job(work), "--stop-after", "$2"))
    script = f"task() {{ SLURM_PROCID=$1 {command}; }}; task 1 200 & task 0 1 && wait $!"
    slurm = {"SLURM_JOB_ID": "55", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    done = work.call(["timeout", "100", "bash", "-c", script], env=slurm)
    assert (done.returncode, done.stdout.count("saved")) == (0, 2), done.stderr


RANKS = """
import signal, torch.distributed as dist
def main(rank):
    dist.init_process_group("gloo", rank=rank, world_size=2)
    stop = torch.zeros(1)
    told = []
    signal.signal(signal.SIGTERM, lambda *_: told.append(1))
    model, optimizer = small()
    while stop.item() < 2:
        learn(model, optimizer, torch.ones(4, 8))
        stop.fill_(len(told))
        dist.all_reduce(stop)
    dist.barrier(dist.new_group())  # This needs the launcher's store.
    dist.destroy_process_group()
    time.sleep(float(sys.argv[1]) * rank)
    torch.save(model.state_dict(), f"{sys.argv[2]}/rank{rank}.pt")
if __name__ == "__main__":
    if "RANK" in os.environ:
        main(int(os.environ["RANK"]))
    else:
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="29871")
        torch.multiprocessing.spawn(main, nprocs=2)
"""
TORCHRUN = f"{JOB_PYTHON} -m torch.distributed.run --standalone --local-addr=127.0.0.1"


@pytest.mark.slow
def test_a_rank_under_torchrun_may_take_longer_than_torchrun_would_allow(work):
    work.torch_script(RANKS)
    script = f"{TORCHRUN} --nproc-per-node=2 job.py 35 . 2>&1 | tee log; touch later"
    assert_clean(work, stop(work, script, "--interface", "lo"))
    assert sorted(path.name for path in work.folder.glob("*.pt")) == ["rank0.pt", "rank1.pt"]
    assert "Traceback" not in text_of(work, "log")
    assert not (work.folder / "later").exists()


@pytest.mark.slow
def test_the_error_of_a_spawned_rank_is_printed(work):
    work.torch_script(RANKS)
    done = stop(work, f"{TRAIN} 0 missing 2>&1 | tee log", "--interface", "lo")
    assert done.returncode == 1
    assert "missing does not exist" in text_of(work, "log")


LIGHTNING = """
import lightning
from lightning.pytorch.callbacks import OnExceptionCheckpoint
class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 1)
    def training_step(self, x):
        return self.layer(x).sum()
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.001)
trainer = lightning.Trainer(callbacks=[OnExceptionCheckpoint(".", "last")], logger=False)
trainer.fit(Model(), DataLoader(torch.ones(10**6, 8), 4, num_workers=1))
"""


@pytest.mark.slow
def test_lightning_saves_from_its_own_handler(work):
    work.torch_script(LIGHTNING)
    assert_clean(work, stop(work, f"{TRAIN} 2>&1 | tee log"))
    assert (work.folder / "last.ckpt").exists()
